"""Where an attempt's files live."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class AttemptFolder:
    """The agent sees `workspace`, `home` and `tmp`. The records lie beside them, out of its reach."""

    root: Path

    def create(self) -> None:
        for path in (self.workspace, self.home, self.tmp):
            path.mkdir(parents=True, exist_ok=True)
        # What an agent leaves here, a set-user-ID program for one, is not for the machine's other users.
        self.root.chmod(0o700)

    @property
    def workspace(self) -> Path:
        return self.root / "workspace"

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def tmp(self) -> Path:
        return self.root / "tmp"

    @property
    def turns(self) -> Path:
        return self.root / "turns"

    @property
    def events(self) -> Path:
        return self.root / "events.jsonl"

    @property
    def stale(self) -> Path:
        """Exists while the agent's files here may lag behind its transcript, since it worked on another machine."""
        return self.root / "stale"

    @property
    def outcome(self) -> Path:
        return self.root / "outcome.json"
