"""Views over many attempts. SQLite does the work, on a reader thread, so a viewer never holds up the scheduler."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

from sqlalchemy import func, text
from sqlmodel import Session, col, select

from assay_core.database import Store, reads
from control_plane.campaigns.overview import AttemptFilter, Facet, Failure, Overview, Slice
from control_plane.campaigns.states import Cause, Verdict
from control_plane.store.tables import AttemptRow

_ERRORS_SHOWN = 3
_BY_KIND = text("""
    SELECT json_extract(question, '$.domain') AS domain, json_extract(question, '$.capability') AS capability,
           json_extract(question, '$.difficulty') AS difficulty,
           sum(attempts) AS attempts, sum(scored) AS scored, total(mean) AS means, count(mean) AS questions
    FROM (SELECT min(question) AS question, count(*) AS attempts, count(score) AS scored, avg(score) AS mean
          FROM attempts WHERE campaign_id = :campaign GROUP BY question_id)
    GROUP BY 1, 2, 3
""")
_BY_OUTCOME = text("""
    SELECT verdict, cause, substr(error, 1, 200) AS error, count(*) AS attempts
    FROM attempts WHERE campaign_id = :campaign GROUP BY 1, 2, 3
""")
_FAILED = {Verdict.PARTIAL, Verdict.WRONG, Verdict.TIMED_OUT, Verdict.CRASHED, Verdict.UNSCORED}


class Cell(NamedTuple):
    position: int
    question_id: str
    verdict: str


def _matching(query: Any, campaign_id: str, wanted: AttemptFilter) -> Any:
    query = query.where(AttemptRow.campaign_id == campaign_id)
    if wanted.verdict:
        query = query.where(AttemptRow.verdict == wanted.verdict)
    if wanted.failed:
        query = query.where(col(AttemptRow.verdict).in_(_FAILED))
    if wanted.cause:
        query = query.where(AttemptRow.cause == wanted.cause)
    if wanted.q.strip():
        query = query.where(col(AttemptRow.question_id).icontains(wanted.q.strip(), autoescape=True))
    return query


def _part(query: Any, offset: int, limit: int) -> Any:
    return query.order_by(col(AttemptRow.position)).offset(offset).limit(limit)


class OverviewStore(Store):
    @reads
    def page(
        self, db: Session, campaign_id: str, wanted: AttemptFilter, offset: int, limit: int
    ) -> tuple[Sequence[AttemptRow], int]:
        total = db.exec(_matching(select(func.count()).select_from(AttemptRow), campaign_id, wanted)).one()
        return db.exec(_part(_matching(select(AttemptRow), campaign_id, wanted), offset, limit)).all(), total

    @reads
    def cells(self, db: Session, campaign_id: str, wanted: AttemptFilter, offset: int, limit: int) -> list[Cell]:
        columns = select(AttemptRow.position, AttemptRow.question_id, AttemptRow.verdict)
        return [Cell(*row) for row in db.exec(_part(_matching(columns, campaign_id, wanted), offset, limit))]

    @reads
    def overview(self, db: Session, campaign_id: str) -> Overview:
        kinds, outcomes = (db.execute(query, {"campaign": campaign_id}).all() for query in (_BY_KIND, _BY_OUTCOME))
        verdicts: Counter[str] = Counter()
        errors: dict[Cause | None, Counter[str]] = defaultdict(Counter)
        for group in outcomes:
            verdicts[group.verdict] += group.attempts
            if group.verdict in _FAILED:
                errors[group.cause][group.error or ""] += group.attempts
        failures = [
            Failure(
                cause=cause, attempts=found.total(), errors={e: n for e, n in found.most_common(_ERRORS_SHOWN) if e}
            )
            for cause, found in errors.items()
        ]
        return Overview(
            by_verdict={verdict: verdicts[verdict] for verdict in Verdict if verdicts[verdict]},
            breakdowns={facet: _slices(kinds, facet) for facet in get_args(Facet)},
            failures=sorted(failures, key=lambda failure: -failure.attempts),
        )


def _slices(kinds: Sequence[Any], facet: str) -> list[Slice]:
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    for kind in kinds:
        names = set(json.loads(kind.capability)) if facet == "capability" else {getattr(kind, facet)}
        for name in filter(None, names):
            sums[name].update({key: getattr(kind, key) for key in ("attempts", "scored", "means", "questions")})
    order = {"easy": 0, "medium": 1, "hard": 2}
    return [
        Slice(
            name=name,
            attempts=one["attempts"],
            scored=one["scored"],
            mean_score=one["means"] / one["questions"] if one["questions"] else None,
        )
        for name, one in sorted(sums.items(), key=lambda item: (order.get(item[0], 0), item[0]))
    ]
