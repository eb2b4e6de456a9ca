"""A campaign's summary, added up by SQLite."""

from sqlalchemy import Integer, cast, func
from sqlalchemy import select as select_columns
from sqlmodel import Session, col, select

from assay_core.submission import Usage
from control_plane.analysis.scores import mean_with_interval
from control_plane.analysis.turns import TurnRates, pool_turns
from control_plane.campaigns.models import Summary
from control_plane.campaigns.states import UNFINISHED_ATTEMPTS
from control_plane.store.tables import AttemptRow

_COSTS = ("cost_usd", "judge_cost_usd")
_COUNTS = ("active_ms", "judge_tokens", *Usage.model_fields)


def summarise(db: Session, campaign_id: str) -> Summary:
    of_campaign = col(AttemptRow.campaign_id) == campaign_id
    by_status = db.execute(
        select_columns(
            col(AttemptRow.status),
            func.count().label("attempts"),
            func.count(col(AttemptRow.score)).label("scored"),
            func.total(cast(AttemptRow.passed, Integer)).label("passed"),
            func.total(cast(AttemptRow.truncated, Integer)).label("truncated"),
            func.total(cast(AttemptRow.resumed, Integer)).label("resumed"),
            func.total(cast(AttemptRow.overridden, Integer)).label("overridden"),
            *(func.total(getattr(AttemptRow, name)).label(name) for name in (*_COSTS, *_COUNTS)),
            *(func.count(getattr(AttemptRow, name)).label(f"known_{name}") for name in _COSTS),
        )
        .where(of_campaign)
        .group_by(AttemptRow.status)
    ).all()
    means = db.exec(select(func.avg(AttemptRow.score)).where(of_campaign).group_by(AttemptRow.question_id)).all()
    scored_means = [mean for mean in means if mean is not None]
    mean_score, interval = mean_with_interval(scored_means) if scored_means else (None, None)

    def total(name: str) -> int:
        return int(sum(getattr(group, name) for group in by_status))

    def cost(name: str) -> float | None:
        return sum(getattr(group, name) for group in by_status) if total(f"known_{name}") == total("attempts") else None

    return Summary(
        **{name: total(name) for name in ("attempts", "scored", "passed", "truncated", "resumed", *_COUNTS[:2])},
        overridden=total("overridden"),
        mean_score=mean_score,
        interval=interval,
        questions=len(means),
        scored_questions=len(scored_means),
        finished=sum(group.attempts for group in by_status if group.status not in UNFINISHED_ATTEMPTS),
        by_status={group.status: group.attempts for group in by_status},
        usage=Usage(**{name: total(name) for name in Usage.model_fields}),
        cost_usd=cost("cost_usd"),
        judge_cost_usd=cost("judge_cost_usd"),
        turns=_turn_rates(db, campaign_id),
    )


def _turn_rates(db: Session, campaign_id: str) -> TurnRates | None:
    # The question says which attempts are conversations, so that no other grade has to be read.
    query = select_columns(col(AttemptRow.grade)).where(
        col(AttemptRow.campaign_id) == campaign_id,
        col(AttemptRow.score).is_not(None),
        func.json_extract(AttemptRow.question, "$.turns") > 1,
    )
    return pool_turns([grade for grade in db.scalars(query) if grade])
