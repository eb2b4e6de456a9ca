"""What an agent may ask of a sandbox, whatever confines it."""

import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from control_plane.attempt.sandbox.warm import WarmPython

WORKSPACE = "/workspace"
HOME = "/home/agent"
TMP = "/tmp"


class SandboxFault(Exception):
    """The sandbox failed, not the command in it."""


class Output:
    """The start and the end of a stream, in at most `limit` bytes."""

    def __init__(self, limit: int) -> None:
        self.size = 0
        self._limit = limit
        self._kept = bytearray()

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._kept += chunk
        if (excess := len(self._kept) - self._limit) > 0:
            middle = self._limit // 2
            del self._kept[middle : middle + excess]

    @property
    def cut(self) -> bool:
        return self.size > self._limit

    @property
    def data(self) -> bytes:
        if not self.cut:
            return bytes(self._kept)
        middle = self._limit // 2
        note = f"\n[output cut: {self.size - self._limit} of {self.size} bytes left out here]\n"
        return bytes(self._kept[:middle] + note.encode() + self._kept[middle:])

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


@dataclass(frozen=True)
class CommandResult:
    exit_code: int
    stdout: Output
    stderr: Output
    # Tells the model which limit the command reached.
    limit: str | None = None


class Sandbox(Protocol):
    async def run(
        self,
        command: "Sequence[str] | WarmPython",
        *,
        keep: int,
        stdin: bytes = b"",
        variables: Mapping[str, str] | None = None,
    ) -> CommandResult:
        """Run a command in the workspace, and keep `keep` bytes of each stream. No process outlives the call."""
        ...

    async def listen(self) -> socket.socket:
        """A port on 127.0.0.1 that the next command can reach, even without the network. The caller closes it."""
        ...

    async def close(self) -> None:
        """End whatever still runs, wait until it is gone, and refuse further commands."""
        ...
