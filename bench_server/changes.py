"""What differs between two versions of a question, as far as a stored submission is concerned."""

from contextlib import suppress
from typing import Any

from assay_core.question import Criterion
from bench_server.frozen import FrozenQuestion
from bench_server.grading.verifiers.registry import UnusableReference, build_verifier

# Any other field is taken to reach the agent, so that a new one errs towards a new run.
_LABELS = {"task_type", "capabilities", "domain", "difficulty", "intent", "tags", "priority", "data_files"}
_RUBRIC = {"scoring_checklist", "reference_answers"}


def obstacle(old: FrozenQuestion, new: FrozenQuestion) -> str | None:
    """Why an answer to `old` is no answer to `new`."""
    if _asked(old) != _asked(new):
        return "Its prompt has changed."
    paths = sorted(path for path in old.data | new.data if old.data.get(path) != new.data.get(path))
    return f"Its input {paths[0]} has changed." if paths else None


def same_criteria(old: FrozenQuestion, new: FrozenQuestion) -> list[str]:
    """The ids of those whose verdict cannot differ. A weight changes the score alone."""
    before = {one.id: _demand(old, one) for one in old.question.scoring_checklist}
    return [one.id for one in new.question.scoring_checklist if before.get(one.id) == _demand(new, one)]


def _asked(frozen: FrozenQuestion) -> Any:
    return _without_rubric(frozen.question.model_dump(exclude=_LABELS))


def _without_rubric(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_rubric(part) for key, part in value.items() if key not in _RUBRIC}
    return [_without_rubric(part) for part in value] if isinstance(value, list) else value


def _demand(frozen: FrozenQuestion, criterion: Criterion) -> object:
    reference, files = frozen.question.reference_for(criterion), []
    if frozen.private:
        with suppress(UnusableReference):
            files = [frozen.private.get(path) for path in build_verifier(criterion, reference).question_files()]
    return criterion.model_dump_json(exclude={"weight", "capability"}), reference and reference.model_dump_json(), files
