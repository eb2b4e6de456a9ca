"""A sample that Inspect has ended, as an attempt."""

import hashlib
import json
import time
from typing import Any

from pydantic import BaseModel

from assay_core.protocol import CriterionResult, Grade, TaskEntry
from control_plane.attempt.spec import Ending, Event
from control_plane.campaigns.models import TaskPayload, Work
from control_plane.campaigns.states import AttemptStatus, Cause
from control_plane.public.models import PublicTask


class Unreadable(Exception):
    """The task's scores are not what the campaign took them for, so none of them can stand."""


class Score(BaseModel):
    name: str
    # None where it is no number.
    value: float | None
    shown: str = ""
    reason: str = ""


class Sample(BaseModel):
    prompt: str = ""
    answer: str = ""
    error: str | None = None
    limit: str | None = None
    cut: bool = False
    seconds: float = 0
    scores: list[Score] = []
    events: list[dict[str, Any]] = []

    def transcript(self) -> list[Event]:
        events, turn = [], 0
        clock = next((fields["time"] for fields in self.events if "time" in fields), time.time())
        for fields in self.events:
            turn, clock = turn + (fields["kind"] == "model_call"), fields.get("time", clock)
            events.append(Event.model_validate(fields | {"time": clock, "turn": turn}))
        return events


def score_of(sample: Sample, task: PublicTask, name: str | None) -> float | None:
    """From 0 to 1. A sample that failed has none, whatever its scorer made of the remains."""
    value = next((score.value for score in sample.scores if score.name == name), None)
    if sample.error or value is None:
        return None
    worst, best = task.scale
    if not min(task.scale) <= value <= max(task.scale):
        raise Unreadable(
            f"A sample's score `{name}` is {value:g}, outside the scale from {worst:g} to {best:g}. "
            "Run the task again with its `scale`, or with another `score`."
        )
    return abs(value - worst) / abs(best - worst)


def ending_of(
    sample: Sample, task: PublicTask, name: str | None, question: TaskEntry
) -> tuple[AttemptStatus, dict[str, Any]]:
    """The attempt's last state, and its columns."""
    score, active_ms = score_of(sample, task, name), round(sample.seconds * 1000)
    # Some tasks number their samples after a shuffle, so an id alone does not say that two are the same.
    identity = json.dumps([question.version, task.arguments, name, task.scale, sample.prompt], sort_keys=True)
    about = {"version": hashlib.sha256(identity.encode()).hexdigest(), "intent": " ".join(sample.prompt.split())[:160]}
    limited = Ending.TURN_LIMIT if sample.limit else Ending.REPLY_CUT if sample.cut else None
    values: dict[str, Any] = {
        "question": question.model_copy(update=about),
        "task_payload": TaskPayload(prompt=sample.prompt, data_files=[]),
        "active_ms": active_ms,
        "truncated": sample.cut,
    }
    if sample.error:
        return AttemptStatus.FAILED, values | {"cause": Cause.INFRASTRUCTURE, "error": sample.error[:2000]}
    values["work"] = Work(
        ending=limited or Ending.FINISHED,
        answer=sample.answer,
        num_turns=sum(event["kind"] == "model_call" for event in sample.events),
        num_events=len(sample.events),
        active_ms=active_ms,
        artifacts=[],
        omitted={},
    )
    criteria = {one.name: _criterion(one, task, counts=one.name == name) for one in sample.scores}
    values["grade"] = Grade(
        question_id=question.question_id,
        capability=[],
        domain=question.domain,
        run_status="grading_error" if score is None else "completed",
        passed_count=sum(bool(one.passed) for one in criteria.values()),
        total_count=len(criteria),
        overall_weighted_score=score,
        passed=None if score is None else score == 1,
        criteria_results=criteria,
    )
    if score is None:
        error = f"Inspect gave this sample no number for `{name}`." if name else "Inspect gave this sample no score."
        return AttemptStatus.FAILED, values | {"cause": Cause.GRADER, "error": error}
    cause = Cause.AGENT_LIMIT if limited else None
    return AttemptStatus.COMPLETED, values | {"score": score, "passed": score == 1, "cause": cause}


def _criterion(score: Score, task: PublicTask, *, counts: bool) -> CriterionResult:
    known = score.value is not None and (counts or 0 <= score.value <= 1)
    return CriterionResult(
        criterion_id=score.name,
        passed=score.value == (task.scale[1] if counts else 1) if known else None,
        reason=f"Inspect's score: {score.shown}. {score.reason}".strip(),
        verify="inspect",
        weight=float(counts),
    )
