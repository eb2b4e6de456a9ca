"""`atomworld_active_task`: the submitted structure is the one that an edit should have produced."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, model_validator

from assay_core.file_text import Unreadable, excerpt, read_text
from assay_core.paths import relative_path
from bench_server.grading.verifiers.base import Submission, Verdict
from bench_server.grading.verifiers.lookup import check_each
from bench_server.grading.verifiers.structures.checks import StructureVerifier

if TYPE_CHECKING:
    from pymatgen.core import Structure

    from assay_core.structures.reading import Atoms

# In units of the mean spacing between atoms, (volume / sites)^(1/3).
_MAX_DISPLACEMENT = 0.5


class ActiveTask(StructureVerifier):
    target_cif: str = ""
    target_path: Annotated[str, AfterValidator(lambda name: name and relative_path(name))] = ""
    action_name: str = ""

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if not self.target_cif.strip() and not self.target_path:
            raise ValueError("give target_cif or target_path")
        return self

    def question_files(self) -> list[str]:
        return [] if self.target_cif.strip() else [self.target_path]

    def slow_problems(self) -> list[str]:
        try:
            if not self.question_files():
                self._target(Submission())
        except Unreadable as fault:
            return [f"target_cif is unusable: {fault}"]
        return []

    def check(self, submission: Submission) -> Verdict:
        try:
            target = self._target(submission)
        except Unreadable as fault:
            return Verdict(None, "the question's target structure cannot be read", str(fault))
        if not (periodic := super().check(submission)).passed:
            return periodic
        return check_each(submission, self.select(submission), lambda name, path: self._compare(name, path, target))

    def check_atoms(self, atoms: "Atoms") -> Verdict:
        from assay_core.structures.geometry import lattice_of

        lattice_of(atoms)
        return Verdict(True, "it is a periodic structure")

    def _target(self, submission: Submission) -> "Structure":
        from assay_core.structures.geometry import lattice_of
        from assay_core.structures.reading import parse_structure

        if not self.question_files():
            return parse_structure("target.cif", self.target_cif)
        if self.target_path not in submission.question_files:
            raise Unreadable(f"{self.target_path} is missing")
        target = parse_structure(self.target_path, read_text(submission.question_files[self.target_path]))
        lattice_of(target)
        return target

    def _compare(self, name: str, path: Path, target: "Structure") -> Verdict:
        from assay_core.structures.reading import read_structure
        from bench_server.grading.verifiers.structures import matching

        atoms = read_structure(name, path)
        if not matching.same_contents(atoms, target):
            reason = f"its {len(atoms)} sites hold {excerpt(atoms.composition.formula)}, unlike the target's"
            return Verdict(False, reason, f"{len(target)} sites of {target.composition.formula}")
        # Moving every atom alike gives the same crystal, so only positions in the cell can tell.
        if self.action_name != "move_all_action":
            fits = matching.fits(atoms, target, matching.Tolerances(0.2, 5, _MAX_DISPLACEMENT, scale=True))
        elif not matching.same_cell(atoms, target):
            return Verdict(False, "its cell differs from the target's", str(target.lattice.parameters))
        else:
            fits = matching.largest_displacement(atoms, target) <= _MAX_DISPLACEMENT
        return Verdict(fits, f"it {'matches' if fits else 'does not match'} the target structure")
