"""Where Assay keeps its files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def from_environment(cls) -> Self:
        home = cls(Path(os.environ.get("ASSAY_HOME") or "~/.assay").expanduser().resolve())
        home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        return home

    @property
    def config(self) -> Path:
        return self.root / "config.yaml"

    @property
    def database(self) -> Path:
        return self.root / "evaluations.db"

    @property
    def evaluations(self) -> Path:
        return self.root / "evaluations"

    @property
    def bench_store(self) -> Path:
        return self.root / "bench"

    @property
    def bench_tokens(self) -> Path:
        """Tokens of other benchmark servers, by URL."""
        return self.root / "benchmark-tokens.json"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def lock(self) -> Path:
        """Held by the one control plane that may use this home."""
        return self.root / "server.lock"

    @property
    def address(self) -> Path:
        """How commands reach the running control plane."""
        return self.root / "server.json"

    @property
    def reserve(self) -> Path:
        """Deleted when the disk is full, to make room for saying so."""
        return self.root / "reserved-space"

    def session_folder(self, session_id: str) -> Path:
        return self.root / "sessions" / session_id

    def attempt_folder(self, campaign_id: str, position: int) -> Path:
        return self.evaluations / campaign_id / f"{position + 1:04}"
