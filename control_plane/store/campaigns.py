import logging
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar
from uuid import uuid4

from sqlalchemy import delete, insert, update
from sqlmodel import Session, col, select

from assay_core.database import Store, looks_up, reads, writes
from assay_core.errors import Conflict, NotFound
from assay_core.protocol import TaskEntry
from control_plane.campaigns.models import Summary
from control_plane.campaigns.states import (
    CAMPAIGN_MOVES,
    ENDED_CAMPAIGNS,
    LIVE_CAMPAIGNS,
    UNFINISHED_ATTEMPTS,
    AttemptStatus,
    CampaignStatus,
    Cause,
    sources,
)
from control_plane.store.attempts import in_order, move_all, reopen_unscored
from control_plane.store.sharing import require_owner, visible_to
from control_plane.store.summary import summarise
from control_plane.store.tables import AttemptRow, CampaignRow

T = TypeVar("T")

log = logging.getLogger(__name__)

_SHORTEST_PREFIX = 4
_IN_FLIGHT = UNFINISHED_ATTEMPTS - {AttemptStatus.QUEUED, AttemptStatus.INTERRUPTED, AttemptStatus.CANCELLING}


def _move(db: Session, campaign_id: str, target: CampaignStatus, **values: Any) -> bool:
    legal = col(CampaignRow.status).in_(sources(CAMPAIGN_MOVES, target))
    change = update(CampaignRow).where(col(CampaignRow.campaign_id) == campaign_id, legal)
    moved = db.connection().execute(change, {"status": target, "updated_at": time.time(), **values}).rowcount == 1
    if moved and target != CampaignStatus.STARTING:
        log.info("Campaign moved", extra={"campaign_id": campaign_id, "status": target, "error": values.get("error")})
    return moved


def _status(db: Session, campaign_id: str) -> str:
    if not (status := db.exec(select(CampaignRow.status).where(CampaignRow.campaign_id == campaign_id)).first()):
        raise NotFound(f"Campaign {campaign_id} has been deleted.")
    return status


class CampaignStore(Store):
    @writes
    def add(self, db: Session, campaign: CampaignRow) -> None:
        db.add(campaign)

    @writes
    def delete(self, db: Session, campaign_id: str) -> None:
        if _status(db, campaign_id) in LIVE_CAMPAIGNS:
            raise Conflict("The campaign is running. Cancel it first.")
        db.exec(delete(CampaignRow).where(col(CampaignRow.campaign_id) == campaign_id))

    @looks_up
    def get(self, db: Session, user_id: str, campaign_id: str, *, to_change: bool = False) -> CampaignRow:
        """The start of an id will do, if only one campaign has it."""
        prefix = campaign_id.strip().lower()
        matching = col(CampaignRow.campaign_id).between(prefix, prefix + "g")
        found = db.exec(select(CampaignRow).where(visible_to(CampaignRow, user_id), matching).limit(2)).all()
        if not found or len(prefix) < _SHORTEST_PREFIX:
            raise NotFound(f"There is no campaign {campaign_id!r}. `assay list` shows yours.")
        if len(found) > 1:
            raise NotFound(f"More than one campaign's id starts with {campaign_id}. Give more of it.")
        return require_owner(found[0], user_id) if to_change else found[0]

    @reads
    def with_attempts(
        self, db: Session, campaign_id: str, shape: Callable[[AttemptRow], T]
    ) -> tuple[CampaignRow, Summary, list[T]]:
        """Each row is dropped once `shape` has seen it, since a row takes many times the memory of its JSON."""
        # One snapshot, so that the summary is of these very attempts.
        db.connection().exec_driver_sql("BEGIN")
        rows = db.exec(in_order(campaign_id).execution_options(yield_per=200))
        return db.get_one(CampaignRow, campaign_id), summarise(db, campaign_id), [shape(row) for row in rows]

    @reads
    def visible(self, db: Session, user_id: str) -> Sequence[CampaignRow]:
        visible = select(CampaignRow).where(visible_to(CampaignRow, user_id))
        return db.exec(visible.order_by(col(CampaignRow.updated_at).desc())).all()

    @reads
    def in_states(self, db: Session, states: Collection[CampaignStatus]) -> Sequence[CampaignRow]:
        found = select(CampaignRow).where(col(CampaignRow.status).in_(states))
        return db.exec(found.order_by(col(CampaignRow.created_at))).all()

    @reads
    def summary(self, db: Session, campaign_id: str) -> Summary:
        return summarise(db, campaign_id)

    @writes
    def move(self, db: Session, /, campaign_id: str, target: CampaignStatus, **values: Any) -> bool:
        return _move(db, campaign_id, target, **values)

    @writes
    def note(self, db: Session, /, campaign_id: str, **values: Any) -> None:
        """Changes anything but the status."""
        db.get_one(CampaignRow, campaign_id).sqlmodel_update(values)

    @writes
    def activate(self, db: Session, /, campaign_id: str, tasks: Sequence[TaskEntry], **values: Any) -> bool:
        """Creates every attempt, or none if the campaign was cancelled while it started."""
        now = time.time()
        if _status(db, campaign_id) != CampaignStatus.STARTING:
            return False
        _move(db, campaign_id, CampaignStatus.ACTIVE, started_at=now, **values)
        fresh = {"cost_usd": 0, "judge_cost_usd": 0, "earlier_tries": [], "sandbox": values["sandbox"].backend}
        # Repeat by repeat, so that a campaign that is stopped early has covered as many questions as it could.
        for repeat in range(values["configuration"].repeats):
            shared = {"campaign_id": campaign_id, "repeat": repeat, "created_at": now, "updated_at": now, **fresh}
            attempts = [
                {"attempt_id": uuid4().hex, "idempotency_key": uuid4().hex, "position": position}
                | {"question_id": task.question_id, "question": task, **shared}
                for position, task in enumerate(tasks, repeat * len(tasks))
            ]
            db.connection().execute(insert(AttemptRow), attempts)
        return True

    @writes
    def reopen(self, db: Session, /, campaign_id: str, *, retry: bool, **values: Any) -> bool:
        if _status(db, campaign_id) not in {CampaignStatus.PAUSED, *(ENDED_CAMPAIGNS if retry else ())}:
            return False
        if retry:
            reopen_unscored(db, campaign_id)
        values |= {"error": None, "interrupted": False, "finished_at": None}
        return _move(db, campaign_id, CampaignStatus.ACTIVE, **values)

    @writes
    def request_cancel(self, db: Session, campaign_id: str) -> None:
        """Ends what has not begun. Work that is being submitted or graded is paid for, and is left to finish."""
        status = _status(db, campaign_id)
        if status == CampaignStatus.STARTING:
            _move(db, campaign_id, CampaignStatus.CANCELLED, finished_at=time.time())
        elif _move(db, campaign_id, CampaignStatus.CANCELLING, error=None, interrupted=False):
            waiting = [AttemptStatus.QUEUED, AttemptStatus.RUNTIME_STARTING, AttemptStatus.INTERRUPTED]
            move_all(db, campaign_id, waiting, AttemptStatus.CANCELLED, cause=None, error=None)
            move_all(db, campaign_id, [AttemptStatus.RUNNING], AttemptStatus.CANCELLING)
        elif status != CampaignStatus.CANCELLING:
            raise Conflict(f"Campaign {campaign_id} is {status}, so there is nothing to cancel.")

    @writes
    def settle(self, db: Session, campaign_id: str, pause_reason: str, *, interrupted: bool = False) -> None:
        """Records where a campaign stands once none of its attempts is being worked on."""
        cancelled = _status(db, campaign_id) == CampaignStatus.CANCELLING
        if cancelled:
            move_all(db, campaign_id, UNFINISHED_ATTEMPTS, AttemptStatus.CANCELLED, cause=None, error=None)
        else:
            move_all(db, campaign_id, _IN_FLIGHT, AttemptStatus.INTERRUPTED, cause=Cause.INFRASTRUCTURE)
        summary = summarise(db, campaign_id)
        ended = {"summary": summary, "finished_at": time.time()}
        if summary.finished < summary.attempts:
            _move(db, campaign_id, CampaignStatus.PAUSED, summary=summary, error=pause_reason, interrupted=interrupted)
        elif summary.by_status.get(AttemptStatus.COMPLETED) == summary.attempts:
            _move(db, campaign_id, CampaignStatus.COMPLETED, **ended)
        elif cancelled:
            _move(db, campaign_id, CampaignStatus.CANCELLED, **ended)
        else:
            _move(db, campaign_id, CampaignStatus.FAILED, error=shortfall(summary), **ended)


def shortfall(summary: Summary) -> str:
    counts = [
        f"{count} {status.replace('_', ' ')}"
        for status, count in summary.by_status.items()
        if status != AttemptStatus.COMPLETED
    ]
    return f"Of {summary.attempts} attempts, {' and '.join(counts)}."
