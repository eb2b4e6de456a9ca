"""`transformers serve` on an inherited socket. It ends, with all its processes, when its standard input closes.

Run as `python -m assay_core.models.local_server HF_ID DESCRIPTOR`, as the leader of a new process group.
"""

import os
import signal
import socket
import sys
import threading
from typing import Any


def _end_with_parent() -> None:
    while os.read(0, 1024):
        pass
    os.killpg(os.getpid(), signal.SIGKILL)


def main() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    model_id, listener = sys.argv[1], socket.socket(fileno=int(sys.argv[2]))
    listener.set_inheritable(False)

    from transformers.cli.serve import Serve

    class OnOurSocket(Serve):  # type: ignore[misc]
        def run(self, *_: Any) -> None:
            super().run(listener)

    OnOurSocket(model_id)


if __name__ == "__main__":
    main()
