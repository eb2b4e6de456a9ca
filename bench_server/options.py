"""How a benchmark server is set up. `mat-bench serve` fills this from its flags."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Options:
    store_dir: Path
    bank_dirs: list[Path] = field(default_factory=list)
    # Host the starter bank beside `bank_dirs`. It is the default when there are none.
    with_starter_bank: bool = False
    operator_token: str | None = field(default=None, repr=False)
    allow_token_registration: bool = False
    allow_bank_management: bool = False
    grading_workers: int = 4
    verifier_timeout: float = 120

    @property
    def logs(self) -> Path:
        return self.store_dir / "logs"
