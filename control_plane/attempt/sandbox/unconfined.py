"""No confinement: commands get a clean environment, limits and a sure end, and can touch all that Assay can."""

import marshal
import sys
from collections.abc import Sequence
from contextlib import ExitStack

from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox import supervisor
from control_plane.attempt.sandbox.limits import kernel_limits
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.sandbox.process import memory_file
from control_plane.attempt.sandbox.runner import Runner
from control_plane.attempt.sandbox.view import environment

# A Landlock rule set, a system call filter, and the user to become.
Confinement = tuple[int, bytes, int | None]


class Unconfined(Runner):
    def __init__(self, folder: AttemptFolder, policy: SandboxPolicy) -> None:
        super().__init__(folder, policy)
        self._uid: int | None = None

    def _confinement(self, stack: ExitStack) -> Confinement | None:
        return None

    async def _execute(self, command: Sequence[str], stdin: bytes) -> int:
        self._prepare_folders(self._uid)
        limits = kernel_limits(self._policy.limits, counted_apart=self._uid is not None)
        with ExitStack() as stack:
            confinement = self._confinement(stack)
            request = marshal.dumps((list(command), str(self._folder.workspace), limits, confinement))
            files = [stack.enter_context(memory_file(content)) for content in (request, stdin)]
            helper = self._launch(
                [sys.executable, "-I", "-S", supervisor.__file__, *map(str, files)],
                environment(self._policy, str(self._folder.home.absolute()), str(self._folder.tmp.absolute())),
                [*files, *(confinement[:1] if confinement else ())],
            )
        if await helper.ask(b"") is None:
            raise helper.fault()
        await helper.wait()
        return helper.exit_code()
