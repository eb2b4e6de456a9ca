import time
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Update, bindparam, func, or_, update
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from assay_core.database import Store, looks_up, reads, touches
from assay_core.errors import NotFound
from control_plane.campaigns.models import EarlierTry
from control_plane.campaigns.states import ATTEMPT_MOVES, UNFINISHED_ATTEMPTS, AttemptStatus, sources
from control_plane.store.tables import AttemptRow


class Pending(NamedTuple):
    """As little of an attempt as it takes to run it, since a campaign holds all of its own."""

    attempt_id: str
    position: int
    question_id: str
    repeat: int
    status: str
    idempotency_key: str
    grading_job_id: str | None


_UNSCORED = col(AttemptRow.score).is_(None)
_peers = aliased(AttemptRow)
_LAST_REVISION = select(func.coalesce(func.max(_peers.revision), 0)).where(_peers.campaign_id == bindparam("campaign"))


def _change(states: Collection[AttemptStatus]) -> Update:
    return (
        update(AttemptRow)
        .where(or_(*(col(AttemptRow.status) == state for state in states)))
        .values(revision=_LAST_REVISION.scalar_subquery() + 1)
    )


# Built once: building a statement costs more than running it, and every attempt makes several moves.
_MOVES = {
    target: _change([target, *sources(ATTEMPT_MOVES, target)]).where(col(AttemptRow.attempt_id) == bindparam("attempt"))
    for target in AttemptStatus
}


def move_all(
    db: Session, campaign_id: str, states: Collection[AttemptStatus], target: AttemptStatus, **values: Any
) -> None:
    assert set(states) <= set(sources(ATTEMPT_MOVES, target)), f"not all of {states} may become {target}"
    change = _change(states).where(col(AttemptRow.campaign_id) == campaign_id)
    db.connection().execute(change, {"campaign": campaign_id, "status": target, "updated_at": time.time(), **values})


def last_revision(db: Session, campaign_id: str) -> int:
    return db.exec(_LAST_REVISION, params={"campaign": campaign_id}).one()


def in_order(campaign_id: str) -> SelectOfScalar[AttemptRow]:
    return select(AttemptRow).where(AttemptRow.campaign_id == campaign_id).order_by(col(AttemptRow.position))


def attempts_of(db: Session, campaign_id: str) -> Sequence[AttemptRow]:
    return db.exec(in_order(campaign_id)).all()


def reopen_unscored(db: Session, campaign_id: str) -> None:
    """The one way out of a final state. They go on from whatever of them is on disk."""
    revision = last_revision(db, campaign_id) + 1
    ended = col(AttemptRow.status).in_([AttemptStatus.FAILED, AttemptStatus.CANCELLED])
    for row in db.exec(select(AttemptRow).where(AttemptRow.campaign_id == campaign_id, ended, _UNSCORED)):
        if row.task_payload or row.error:
            row.earlier_tries = [*row.earlier_tries, EarlierTry.model_validate(row, from_attributes=True)]
        row.status = AttemptStatus.INTERRUPTED if row.task_payload else AttemptStatus.QUEUED
        row.cause, row.error, row.revision = None, None, revision


class AttemptStore(Store):
    @touches
    def move(
        self,
        db: Connection,
        /,
        campaign_id: str,
        attempt_id: str,
        target: AttemptStatus,
        via: AttemptStatus | None = None,
        **values: Any,
    ) -> bool:
        """False if the move is not legal from where the attempt is now, as after a cancel. `via` makes it two moves."""
        assert not via or target in ATTEMPT_MOVES[via], f"{via} may not become {target}"
        values |= {"campaign": campaign_id, "attempt": attempt_id, "status": target, "updated_at": time.time()}
        return db.execute(_MOVES[via or target], values).rowcount == 1

    @looks_up
    def get(self, db: Session, campaign_id: str, attempt_id: str) -> AttemptRow:
        """By its id, or by its number in the campaign, from 1."""
        numbered = attempt_id.isdecimal() and len(attempt_id) < 10
        wanted = AttemptRow.position == int(attempt_id) - 1 if numbered else AttemptRow.attempt_id == attempt_id
        if not (attempt := db.exec(select(AttemptRow).where(AttemptRow.campaign_id == campaign_id, wanted)).first()):
            raise NotFound(f"Campaign {campaign_id} has no attempt {attempt_id!r}.")
        return attempt

    @reads
    def unfinished(self, db: Session, campaign_id: str) -> list[Pending]:
        query = (
            select(*(getattr(AttemptRow, name) for name in Pending._fields))
            .where(AttemptRow.campaign_id == campaign_id, col(AttemptRow.status).in_(UNFINISHED_ATTEMPTS))
            .order_by(AttemptRow.position)
        )
        return [Pending(*row) for row in db.exec(query)]

    @reads
    def any_without_work(self, db: Session, campaign_id: str, *, unscored: bool) -> bool:
        """Whether an agent has yet to run, for an unfinished attempt or, with `unscored`, any without a score."""
        wanted = _UNSCORED if unscored else col(AttemptRow.status).in_(UNFINISHED_ATTEMPTS)
        query = select(AttemptRow.position).where(AttemptRow.campaign_id == campaign_id, wanted)
        return db.exec(query.where(col(AttemptRow.work).is_(None)).limit(1)).first() is not None

    @reads
    def known_spend(self, db: Session, campaign_id: str) -> float:
        spend = func.total(AttemptRow.cost_usd) + func.total(AttemptRow.judge_cost_usd)
        return float(db.exec(select(spend).where(AttemptRow.campaign_id == campaign_id)).one())

    @looks_up
    def revision(self, db: Session, campaign_id: str) -> int:
        return last_revision(db, campaign_id)
