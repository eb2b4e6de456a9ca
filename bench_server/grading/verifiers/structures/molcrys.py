"""The `molcrys_*` verifiers: molecules in a crystal are whole, and their hydrogens sit where they can."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from assay_core.file_text import Unreadable
from assay_core.structures.elements import Formula
from bench_server.grading.verifiers.base import Submission, Verdict, Verifier, all_of, listing
from bench_server.grading.verifiers.bounds import around, within
from bench_server.grading.verifiers.lookup import FileName, check_each, matching, not_submitted, shallowest
from bench_server.grading.verifiers.structures.checks import StructureVerifier

if TYPE_CHECKING:
    from pymatgen.core import Composition

    from assay_core.structures.reading import Atoms

_BULK_SLACK = 4
_SLAB_SLACK = 8
_LAYER_SLACK = 0.6
_MAX_ATOMS_SHORT = 2


def _hill(molecule: "Composition") -> str:
    return str(molecule.hill_formula).replace(" ", "")


def _nearest(sizes: dict[str, int], wanted: int, slack: int) -> list[str]:
    gap = min([slack, *(abs(size - wanted) for size in sizes.values())])
    return shallowest([name for name, size in sizes.items() if abs(size - wanted) == gap])


class SlabIntegrity(Verifier):
    """The bulk and the slab are told apart by their sizes, since a question need not name them."""

    filename: FileName = "*.cif"
    unit_cell_atoms: int = Field(default=144, gt=0)
    slab_atoms: int = Field(default=576, gt=0)
    layers: float = Field(default=4, gt=0)

    def check(self, submission: Submission) -> Verdict:
        from assay_core.structures.reading import read_structure

        if not (names := matching(submission.files, self.filename)):
            return not_submitted(self.filename)
        sizes = {}
        for name in names:
            with suppress(Unreadable):
                sizes[name] = len(read_structure(name, submission.files[name]))
        bulks = _nearest(sizes, self.unit_cell_atoms, _BULK_SLACK)[:1]
        slabs = _nearest({name: sizes[name] for name in sizes if name not in bulks}, self.slab_atoms, _SLAB_SLACK)
        if not bulks or not slabs:
            found = listing(
                [f"{name} ({sizes[name]} atoms)" if name in sizes else f"{name} (unreadable)" for name in names]
            )
            expected = f"{around(self.unit_cell_atoms, _BULK_SLACK)} and {around(self.slab_atoms, _SLAB_SLACK)} atoms"
            return Verdict(False, f"no file has the size of the {'slab' if bulks else 'bulk cell'}: {found}", expected)
        bulk = read_structure(bulks[0], submission.files[bulks[0]])
        return check_each(submission, slabs, lambda name, path: self._check_slab(name, path, bulk, bulks[0]))

    def _check_slab(self, name: str, path: Path, bulk: "Atoms", bulk_name: str) -> Verdict:
        from assay_core.structures.bonds import bond_graph
        from assay_core.structures.reading import read_structure
        from bench_server.grading.verifiers.structures.molecules import molecules

        found = molecules(bond_graph(read_structure(name, path)))
        try:
            whole = molecules(bond_graph(bulk))
        except Unreadable as fault:
            return Verdict(False, f"its bulk cell {bulk_name} is unusable: {fault}")
        # By formula, not by size: a fragment may well be larger than a counter-ion.
        if broken := [_hill(piece) for piece in found if piece not in whole]:
            return Verdict(False, f"it holds pieces that are no molecule of {bulk_name}: {listing(broken)}")
        reason = f"it holds {found.total()} whole molecules, and {bulk_name} holds {whole.total()}"
        ratio = found.total() / whole.total()
        return Verdict(
            within(ratio, self.layers, _LAYER_SLACK), reason, f"a ratio of {around(self.layers, _LAYER_SLACK)}"
        )


class LocalEnvironment(StructureVerifier):
    expected_formula: Formula
    z_value: int = Field(default=4, gt=0)

    def check_atoms(self, atoms: "Atoms") -> Verdict:
        from pymatgen.core import Composition

        from assay_core.structures.bonds import bond_graph
        from bench_server.grading.verifiers.structures.molecules import misplaced_hydrogen, molecules

        graph, wanted = bond_graph(atoms), Composition(self.expected_formula)
        found = molecules(graph)
        right = found.total() == self.z_value and all(
            piece.fractional_composition == wanted.fractional_composition
            and piece.num_atoms >= wanted.num_atoms - _MAX_ATOMS_SHORT
            for piece in found
        )
        contents = listing([f"{count} × {_hill(piece)}" for piece, count in found.most_common()])
        fault = misplaced_hydrogen(graph)
        return all_of(
            [
                Verdict(right, f"its molecules are {contents}", f"{self.z_value} × {self.expected_formula}"),
                Verdict(fault is None, fault or "its hydrogens are plausibly placed"),
            ]
        )
