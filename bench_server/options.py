"""How a benchmark server is set up. `mat-bench serve` fills this from its flags."""

from dataclasses import dataclass, field
from pathlib import Path

from bench_server.judges import Judge
from bench_server.selection import Selection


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
    # Criteria of one submission that are put to the jury at once.
    parallel_checklist_workers: int = 1
    judges: list[Judge] = field(default_factory=list)
    # `checkcif_no_a_alerts` sends a submitted file to this service. Without it, that criterion is not graded.
    checkcif_url: str | None = None
    # Which questions of the official banks are hosted.
    selection: Selection = field(default_factory=Selection)
    # Serve only what the original `mat-bench` does.
    original_routes_only: bool = False

    @property
    def logs(self) -> Path:
        return self.store_dir / "logs"
