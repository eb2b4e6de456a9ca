"""The `struct_file_*` verifiers. Lengths are in Å and angles in degrees."""

from abc import abstractmethod
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from assay_core.file_text import Unreadable, excerpt
from assay_core.structures.elements import Formula, Symbol
from bench_server.grading.verifiers.base import Submission, Verdict
from bench_server.grading.verifiers.bounds import Bounds
from bench_server.grading.verifiers.lookup import FileName, FileVerifier, submitted

if TYPE_CHECKING:
    from assay_core.structures.reading import Atoms

AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
Axis = Annotated[Literal["x", "y", "z"], AnyCase]
Cutoff = Annotated[float, Field(gt=0, le=30)]


def _read(name: str, path: Path) -> "Atoms":
    from assay_core.structures.reading import read_structure

    return read_structure(name, path)


def _formula(atoms: "Atoms") -> str:
    return excerpt(atoms.composition.formula)


class StructureFile(FileVerifier):
    filename: FileName = Field(default="*.cif", validation_alias=AliasChoices("filename", "path", "pattern"))


class StructureVerifier(StructureFile):
    def check_file(self, name: str, path: Path) -> Verdict:
        return self.check_atoms(_read(name, path))

    @abstractmethod
    def check_atoms(self, atoms: "Atoms") -> Verdict: ...


class Measurement(StructureVerifier, Bounds):
    """Holds one number of the structure to `expected` ± `tolerance`, `min` and `max`."""

    label: ClassVar[str]

    expected: float | None = Field(
        default=None,
        validation_alias=AliasChoices("expected_count", "expected_ratio", "expected_deg", "expected", "target"),
    )
    tolerance: float | None = Field(default=None, ge=0, validation_alias=AliasChoices("tolerance_deg", "tolerance"))

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if self.expected is None and not self.has_range:
            raise ValueError("give the expected value, or min or max")
        return self

    def check_atoms(self, atoms: "Atoms") -> Verdict:
        # Rounded, so that a right angle computed as 89.99999999999999 is 90.
        value = round(float(self.measure(atoms)), 9)
        return Verdict(self.admits(value), f"{self.label.format_map(vars(self))} is {value:.7g}", self.describe())

    @abstractmethod
    def measure(self, atoms: "Atoms") -> float: ...


class AtomCount(Measurement):
    label = "the atom count"
    element: Symbol | None = None

    def measure(self, atoms: "Atoms") -> float:
        return float(atoms.composition[self.element]) if self.element else len(atoms)


class StoichiometryRatio(Measurement):
    label = "the ratio {element_a}:{element_b}"
    element_a: Symbol
    element_b: Symbol

    def measure(self, atoms: "Atoms") -> float:
        if not atoms.composition[self.element_b]:
            raise Unreadable(f"the ratio is undefined in {_formula(atoms)}")
        return float(atoms.composition[self.element_a] / atoms.composition[self.element_b])


class CellParam(Measurement):
    label = "the cell's {param}"
    param: Annotated[Literal["a", "b", "c", "alpha", "beta", "gamma", "volume"], AnyCase] = "alpha"

    def measure(self, atoms: "Atoms") -> float:
        from assay_core.structures.geometry import lattice_of

        return float(getattr(lattice_of(atoms), self.param))


class BondCount(Measurement):
    label = "the number of {element_a}–{element_b} bonds"
    element_a: Symbol
    element_b: Symbol
    cutoff: Cutoff = Field(default=2.0, validation_alias="cutoff_A")

    def measure(self, atoms: "Atoms") -> float:
        from assay_core.structures.geometry import bonds

        return float(bonds(atoms, self.element_a, self.element_b, self.cutoff)[1].sum())


class BondLength(BondCount):
    label = "the mean {element_a}–{element_b} distance in Å"
    cutoff: Cutoff = Field(default=3.0, validation_alias="cutoff_A")

    def measure(self, atoms: "Atoms") -> float:
        from assay_core.structures.geometry import bonds

        lengths, weights = bonds(atoms, self.element_a, self.element_b, self.cutoff)
        if not len(lengths):
            raise Unreadable(f"it has no {self.element_a}–{self.element_b} pair within the cutoff")
        return float(lengths @ weights / weights.sum())


class BondAngle(Measurement):
    label = "the mean {triplet[0]}–{triplet[1]}–{triplet[2]} angle in degrees"
    triplet: tuple[Symbol, Symbol, Symbol]
    tolerance: float | None = Field(default=5, ge=0, validation_alias=AliasChoices("tolerance_deg", "tolerance"))
    cutoff: Cutoff = Field(default=3.0, validation_alias="cutoff_A")

    def measure(self, atoms: "Atoms") -> float:
        from assay_core.structures.geometry import mean_angle

        return mean_angle(atoms, self.triplet, self.cutoff)


class Coordination(Measurement):
    label = "the mean coordination number of {center_element}"
    center_element: Symbol
    cutoff: Cutoff = Field(default=2.5, validation_alias="cutoff_A")

    def measure(self, atoms: "Atoms") -> float:
        from assay_core.structures.geometry import mean_coordination

        return mean_coordination(atoms, self.center_element, self.cutoff)


class LayerCount(Measurement):
    label = "the number of layers along {axis}"
    axis: Axis = "z"
    thickness: float = Field(default=0.25, ge=0, validation_alias=AliasChoices("layer_tol_A", "gap_threshold_A"))
    element: Symbol | None = None

    def measure(self, atoms: "Atoms") -> float:
        from assay_core.structures.geometry import count_layers, heights, shares

        values = heights(atoms, self.axis)[shares(atoms, self.element) > 0]
        if len(values) < 2:
            raise Unreadable("it has fewer than two atoms to form layers")
        return count_layers(values, self.thickness)


class ReducedFormula(StructureVerifier):
    formula: Formula

    def check_atoms(self, atoms: "Atoms") -> Verdict:
        from pymatgen.core import Composition

        found, wanted = atoms.composition.fractional_composition, Composition(self.formula).fractional_composition
        # Occupancies are written rounded, but one vacancy among 10,000 whole atoms is another formula.
        slack = 1e-9 if atoms.is_ordered else 5e-4
        same = set(found) == set(wanted) and all(abs(found[kind] - wanted[kind]) <= slack for kind in wanted)
        return Verdict(same, f"its composition is {_formula(atoms)}", self.formula)


class SurfaceTermination(StructureVerifier):
    element: Symbol
    axis: Axis = "z"
    side: Annotated[Literal["top", "bottom", "both"], AnyCase] = "top"
    depth: float = Field(default=0.5, ge=0, validation_alias="layer_tol_A")

    def check_atoms(self, atoms: "Atoms") -> Verdict:
        from assay_core.structures.geometry import surface_elements

        sides = ["top", "bottom"] if self.side == "both" else [self.side]
        found = {side: surface_elements(atoms, self.axis, side, self.depth) for side in sides}
        reason = " and ".join(f"its {side} layer holds {', '.join(sorted(found[side]))}" for side in sides)
        return Verdict(all(self.element in elements for elements in found.values()), reason, self.element)


class SpaceGroup(StructureVerifier):
    number: int = Field(ge=1, le=230, validation_alias=AliasChoices("expected_number", "expected"))
    symprec: float = Field(default=0.1, gt=0)
    angle_tolerance: float = 5

    def check_atoms(self, atoms: "Atoms") -> Verdict:
        from bench_server.grading.verifiers.structures.symmetry import space_group

        found = space_group(atoms, self.symprec, self.angle_tolerance)
        return Verdict(found == self.number, f"its space group is number {found}", f"number {self.number}")


class MinInteratomicDistance(StructureVerifier):
    minimum: Cutoff = Field(validation_alias="min_distance_A")

    def check_atoms(self, atoms: "Atoms") -> Verdict:
        from assay_core.structures.geometry import EPSILON, shortest_distance

        expected = f"≥ {self.minimum:g} Å"
        if len(atoms) < 2:
            return Verdict(False, "it has fewer than two atoms", expected)
        reach = max(self.minimum, 4)
        found = shortest_distance(atoms, reach)
        reason = f"its closest atoms are {found:.6g} Å apart" if found <= reach else "none of its atoms are close"
        return Verdict(found >= self.minimum - EPSILON, reason, expected)


class EveryStructure(StructureVerifier):
    """A check of a whole set of deliverables, so every match counts, at any depth."""

    bare_value = "filename"

    def select(self, submission: Submission) -> list[str]:
        if self.workspace_resolve == "root" or self.filename in submission.files:
            return super().select(submission)
        return submitted(submission, self.filename)


class Parsable(EveryStructure):
    def check_atoms(self, atoms: "Atoms") -> Verdict:
        return Verdict(True, f"it reads as {_formula(atoms)}")


class AllOccupancyOne(EveryStructure):
    tolerance: float = Field(default=1e-6, ge=0)

    def check_atoms(self, atoms: "Atoms") -> Verdict:
        # A CIF's own column counts: two halves of one element at one position are still a split site.
        written = atoms.properties.get("occupancies") or [share for site in atoms for share in site.species.values()]
        partial = sum(round(abs(share - 1), 12) > self.tolerance for share in written)
        return Verdict(not partial, f"{partial} of its {len(written)} occupancies differ from 1")


class IntegerStoichiometry(EveryStructure):
    tolerance: float = Field(default=0.005, ge=0)

    def check_atoms(self, atoms: "Atoms") -> Verdict:
        whole = all(round(abs(amount - round(amount)), 9) <= self.tolerance for amount in atoms.composition.values())
        return Verdict(whole, f"its cell holds {_formula(atoms)}", "whole numbers of atoms")


class ReplicasDistinct(Parsable):
    def check(self, submission: Submission) -> Verdict:
        from bench_server.grading.verifiers.structures.matching import same_arrangement

        if not (readable := super().check(submission)).passed:
            return readable
        replicas = {name: _read(name, submission.files[name]) for name in self.select(submission)}
        for one, other in combinations(replicas, 2):
            if same_arrangement(replicas[one], replicas[other]):
                return Verdict(False, f"{one} and {other} are the same structure")
        return Verdict(True, f"no two of the {len(replicas)} structures are the same")
