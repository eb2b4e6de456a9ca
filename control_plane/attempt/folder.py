"""Where an attempt's files live."""

from dataclasses import dataclass
from pathlib import Path

INPUTS = "inputs"


@dataclass(frozen=True)
class AttemptFolder:
    """The agent sees `workspace`, `home` and `tmp`. The records lie beside them, out of its reach."""

    root: Path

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
    def events(self) -> Path:
        return self.root / "events.jsonl"

    @property
    def outcome(self) -> Path:
        return self.root / "outcome.json"
