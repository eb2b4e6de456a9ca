"""Scores by question, read without the attempts' long columns."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import func
from sqlalchemy import select as select_columns
from sqlmodel import Session, col

from assay_core.database import Store, reads
from control_plane.analysis.results import QuestionResult
from control_plane.store.sharing import visible_to
from control_plane.store.tables import AttemptRow, CampaignRow

_VERSION = func.json_extract(AttemptRow.question, "$.version")


class Try(NamedTuple):
    campaign_id: str
    position: int
    verdict: str
    score: float | None
    passed: bool | None
    overridden: bool
    version: str | None


class Spent(NamedTuple):
    """The mean of a question's attempts. The cost is the agent's and the judges', or None if any is unknown."""

    question_id: str
    attempts: int
    cost_usd: float | None
    tokens: float
    active_ms: float


class ResultStore(Store):
    @reads
    def by_question(self, db: Session, campaign_id: str) -> dict[str, QuestionResult]:
        needs_judge = func.json_extract(AttemptRow.question, "$.needs_judge")
        columns = col(AttemptRow.question_id), col(AttemptRow.score), col(AttemptRow.passed), _VERSION, needs_judge
        query = select_columns(*columns, col(AttemptRow.overridden)).where(col(AttemptRow.campaign_id) == campaign_id)
        results: dict[str, QuestionResult] = {}
        rows = db.connection().execute(query.order_by(col(AttemptRow.position)))
        for key, score, passed, version, judged, overridden in rows:
            if not (result := results.get(key)):
                result = results[key] = QuestionResult(key, needs_judge=bool(judged))
            result.attempts += 1
            if score is not None:
                result.scores.append(score)
                result.passed += bool(passed)
                result.overridden += overridden
                if version:
                    result.versions.add(version)
        return results

    @reads
    def tries(self, db: Session, user_id: str, question_id: str) -> list[Try]:
        """Every attempt at the question that the user may see."""
        campaigns = select_columns(col(CampaignRow.campaign_id)).where(visible_to(CampaignRow, user_id))
        query = (
            select_columns(*[*(getattr(AttemptRow, name) for name in Try._fields[:-1]), _VERSION])
            .where(col(AttemptRow.campaign_id).in_(campaigns), col(AttemptRow.question_id) == question_id)
            .order_by(col(AttemptRow.position))
        )
        return [Try._make(row) for row in db.connection().execute(query)]

    @reads
    def spent(self, db: Session, campaign_ids: Collection[str]) -> list[Spent]:
        """On the attempts that have a score."""
        cost = col(AttemptRow.cost_usd) + col(AttemptRow.judge_cost_usd)
        query = (
            select_columns(
                col(AttemptRow.question_id),
                func.count(),
                func.iif(func.count(cost) == func.count(), func.avg(cost), None),
                func.avg(AttemptRow.total_tokens),
                func.avg(AttemptRow.active_ms),
            )
            .where(col(AttemptRow.campaign_id).in_(campaign_ids), col(AttemptRow.score).is_not(None))
            .group_by(AttemptRow.question_id)
        )
        return [Spent(*row) for row in db.connection().execute(query)]
