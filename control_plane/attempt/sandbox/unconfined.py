"""No confinement: commands get a clean environment, limits and a sure end, and can touch all that Assay can."""

from collections.abc import Mapping
from contextlib import ExitStack

from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox.limits import kernel_limits
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.sandbox.runner import Command, Runner
from control_plane.attempt.sandbox.view import environment

# A system call filter, and the descriptors that `supervisor` knows by name.
Confinement = tuple[bytes | None, dict[str, int]]


class Unconfined(Runner):
    def __init__(self, folder: AttemptFolder, policy: SandboxPolicy) -> None:
        super().__init__(folder, policy)
        self._uid: int | None = None

    def _confinement(self, stack: ExitStack) -> Confinement:
        return None, {}

    async def _execute(self, command: Command, stdin: bytes, variables: Mapping[str, str]) -> int:
        self._prepare_folders(self._uid)
        folder = self._folder
        with ExitStack() as stack:
            program, files = self._confinement(stack)
            request = {
                "workspace": str(folder.workspace),
                "variables": {
                    **environment(self._policy, str(folder.home.absolute()), str(folder.tmp.absolute())),
                    **variables,
                },
                "limits": kernel_limits(self._policy.limits, counted_apart=self._uid is not None),
                "confined": bool(files),
                "uid": self._uid,
                "filter": program,
                "files": list(files),
            }
            return await self._supervise(command, stdin, request, list(files.values()))
