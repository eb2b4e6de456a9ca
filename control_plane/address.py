"""How commands find the control plane that holds a home. Kept light: every command imports it."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Self

from assay_core.paths import write_atomically
from control_plane.home import Home


@dataclass(frozen=True)
class Address:
    url: str
    # The owner's, good until that control plane stops. The file is readable by the owner alone.
    token: str
    pid: int
    # False for the private control plane of one command.
    permanent: bool

    @classmethod
    def read(cls, home: Home) -> Self | None:
        try:
            return cls(**json.loads(home.address.read_bytes()))
        except FileNotFoundError:
            return None

    @contextmanager
    def published(self, home: Home) -> Iterator[None]:
        write_atomically(home.address, json.dumps(asdict(self)))
        try:
            yield
        finally:
            home.address.unlink(missing_ok=True)


@contextmanager
def try_lock(home: Home) -> Iterator[bool]:
    """Whether we now hold the home. The system frees the lock when its holder ends, however it ends."""
    with home.lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = True
        except BlockingIOError:
            held = False
        if held:
            # Left by a control plane that was killed.
            home.address.unlink(missing_ok=True)
        yield held
