"""How an attempt's row changes with a new grade or an override. Nothing here stores it."""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from assay_core.errors import Conflict, InvalidInput
from assay_core.protocol import Grade, Job, TaskEntry
from assay_core.scoring import has_weights, rescored
from assay_core.validation import some_of
from control_plane.attempt.spec import Outcome
from control_plane.campaigns.grading_phase import FORFEITS, conclude, in_brief, is_empty
from control_plane.campaigns.states import Cause
from control_plane.regrading.models import Agreement, EarlierGrade, GradeHistory, JuryAgreement, Override
from control_plane.store.tables import AttemptRow


@dataclass(frozen=True)
class NewGrade:
    grade: Grade
    task: TaskEntry
    # The criteria whose overrides still hold.
    same_criteria: Collection[str] = field(default_factory=list)
    job: Job | None = None


def history_of(row: AttemptRow) -> GradeHistory:
    """A copy, since a change inside a JSON column would go unnoticed."""
    return row.grade_history.model_copy(deep=True) if row.grade_history else GradeHistory()


def graders_own(row: AttemptRow) -> Grade | None:
    return (row.grade_history and row.grade_history.before_overrides) or row.grade


def outlook(row: AttemptRow, new: NewGrade) -> tuple[float | None, bool | None]:
    """The score and the result that `replace_grade` would leave."""
    kept = [one for key, one in history_of(row).in_force.items() if key in new.same_criteria]
    _, values = conclude(_outcome(row), _overridden(new.grade, kept), "")
    return values.get("score"), values.get("passed")


def replace_grade(row: AttemptRow, new: NewGrade) -> None:
    history, now = history_of(row), time.time()
    if new.grade != graders_own(row) or new.task.version != row.question.version:
        then = {"score": row.score, "passed": row.passed, "version": row.question.version, "grade": row.grade}
        history.earlier_grades.append(EarlierGrade(**then, replaced_at=now))
    history.overrides += [
        Override(criterion_id=key, passed=None, reason="The criterion changed.", user_id=None, created_at=now)
        for key in history.in_force
        if key not in new.same_criteria
    ]
    history.resubmission = None
    row.question = new.task.model_copy(update=row.question.model_dump(include={"position", "has_follow_ups"}))
    if new.job:
        row.grading_job_id, row.benchmark_attempt_id = new.job.job_id, new.job.attempt_id
    _settle(row, new.grade, history)


def add_override(row: AttemptRow, override: Override) -> None:
    history, grade, key = history_of(row), graders_own(row), override.criterion_id
    if row.score is None or not grade or not row.work:
        raise Conflict("This attempt has no score to override. `assay retry` grades it.")
    if key not in grade.criteria_results:
        raise InvalidInput(f"There is no criterion {key!r}. This attempt has {some_of(list(grade.criteria_results))}.")
    if row.work.ending in FORFEITS or is_empty(_outcome(row)):
        raise Conflict("An attempt that timed out, crashed or handed in nothing scores 0 whatever its criteria.")
    if not has_weights(grade):
        raise Conflict("Its benchmark server does not give the criteria's weights, so no new score can be worked out.")
    if override.passed is None and key not in history.in_force:
        raise Conflict(f"Criterion {key} has no override to withdraw.")
    history.overrides.append(override)
    _settle(row, grade, history)


def _settle(row: AttemptRow, grade: Grade, history: GradeHistory) -> None:
    in_force = history.in_force
    history.before_overrides = grade if in_force else None
    status, values = conclude(_outcome(row), _overridden(grade, in_force.values()), "")
    marks = {"status": status, "overridden": bool(in_force), "grade_history": history}
    row.sqlmodel_update({"cause": None, "error": None} | values | marks)


def _overridden(grade: Grade, overrides: Iterable[Override]) -> Grade:
    replaced = []
    for override in overrides:
        result = grade.criteria_results[override.criterion_id]
        reason = f"Overridden by {override.user_id}: {override.reason} (The grader said: {result.reason})"
        replaced.append(result.model_copy(update={"passed": override.passed, "reason": reason}))
    return rescored(grade, replaced)


def _outcome(row: AttemptRow) -> Outcome:
    assert row.work, "only work is graded"
    return in_brief(row.work, row.error if row.cause in {Cause.AGENT_LIMIT, Cause.AGENT_ERROR} else None)


def jury_agreement(histories: Iterable[GradeHistory]) -> JuryAgreement:
    found = JuryAgreement()
    for history in histories:
        results = history.before_overrides.criteria_results if history.before_overrides else {}
        for key, override in history.in_force.items():
            found.overrides += 1
            votes = [vote for vote in results[key].votes if vote.passed is not None]
            verdicts = [(found.by_judge.setdefault(vote.judge, Agreement()), vote.passed) for vote in votes]
            for tally, passed in [(found, results[key].passed), *verdicts] if votes else ():
                tally.compared += 1
                tally.agreed += passed == override.passed
    return found
