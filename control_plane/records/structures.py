"""Previews of structure files. Agents write these, so a child process reads them: see `structure_worker.py`."""

import asyncio
from asyncio.subprocess import Process
from pathlib import PurePosixPath

from pydantic import BaseModel, Field

from assay_core import workers
from assay_core.errors import InvalidInput
from assay_core.file_text import excerpt
from assay_core.submission import MAX_ARTIFACT_BYTES

SECONDS_PER_FILE = 60.0
IDLE_SECONDS = 120.0

Vector = tuple[float, float, float]


class ElementView(BaseModel):
    symbol: str
    amount: float = Field(description="Atoms in the cell, weighted by occupancy")
    colour: str
    radius: float = Field(description="Covalent radius in Å")


class CellView(BaseModel):
    vectors: tuple[Vector, Vector, Vector] = Field(description="a, b and c in Å")
    lengths: Vector
    angles: Vector = Field(description="α, β and γ in degrees")
    volume: float = Field(description="Å³")


class StructureView(BaseModel):
    formula: str = Field(description="Of the whole cell or molecule")
    reduced_formula: str
    atom_count: float = Field(description="Weighted by occupancy")
    site_count: int
    cell: CellView | None = Field(description="A molecule has none")
    elements: list[ElementView]
    occupancies: list[dict[str, float]] = Field(description="Each way in which a site is filled")
    atoms: list[tuple[float, float, float, int]] = Field(
        description="x, y and z in Å, and an index into `occupancies`. Atoms on the cell's faces are repeated"
    )
    bonds: list[tuple[int, int]] = Field(description="Indices into `atoms`")
    half_bonds: list[tuple[int, Vector]] = Field(description="An atom, and the middle of its bond out of the cell")
    notes: list[str] = Field(description="Partial occupancy, and whatever is not drawn")


class Structures:
    """Reads one file at a time, in a process that starts on first use and leaves when it has been idle."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._worker: Process | None = None
        self._idle: asyncio.TimerHandle | None = None

    async def read(self, name: str, content: bytes) -> StructureView:
        if len(content) > MAX_ARTIFACT_BYTES:
            reply: StructureView | str = f"it is larger than {MAX_ARTIFACT_BYTES // 2**20} MiB"
        else:
            async with self._turn:
                reply = await self._ask(name, content)
        if isinstance(reply, str):
            raise InvalidInput(f"{excerpt(PurePosixPath(name).name)} cannot be shown as a structure: {reply}.")
        return reply

    async def _ask(self, name: str, content: bytes) -> StructureView | str:
        if self._idle:
            self._idle.cancel()
        worker, self._worker = self._worker, None
        if worker is None or worker.returncode is not None:
            worker = await workers.start("control_plane.records.structure_worker", SECONDS_PER_FILE)
        self._worker = worker
        try:
            workers.send(worker, name, content)
            reply: StructureView | str = await workers.receive(worker)
        except asyncio.IncompleteReadError:
            if (exit_code := await worker.wait()) == workers.TIMED_OUT:
                return f"reading it took more than {SECONDS_PER_FILE:g} s"
            return f"the process that read it died (exit code {exit_code})"
        except BaseException:
            # Its late reply would be taken for that of the next file.
            await self.close()
            raise
        self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._dismiss)
        return reply

    def _dismiss(self) -> None:
        worker, self._worker = self._worker, None
        if worker and worker.stdin:
            worker.stdin.close()

    async def close(self) -> None:
        if self._idle:
            self._idle.cancel()
        worker, self._worker = self._worker, None
        if worker:
            await workers.end(worker)
