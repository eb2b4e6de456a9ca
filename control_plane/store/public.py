"""The end of a campaign that Inspect runs. It never pauses, since nothing of it can be resumed."""

import time

from sqlalchemy import update
from sqlmodel import Session, col

from assay_core.database import Store, writes
from control_plane.campaigns.states import AttemptStatus, CampaignStatus, Cause
from control_plane.store.attempts import last_revision, move_all
from control_plane.store.campaigns import _move, _status
from control_plane.store.summary import summarise
from control_plane.store.tables import AttemptRow

_BEGUN = [AttemptStatus.RUNTIME_STARTING, AttemptStatus.RUNNING, AttemptStatus.SUBMITTING, AttemptStatus.GRADING]


class PublicStore(Store):
    @writes
    def fail(self, db: Session, campaign_id: str, reason: str, *, withdraw_scores: bool = False) -> None:
        """Leaves alone a campaign that is being cancelled."""
        if _status(db, campaign_id) not in {CampaignStatus.STARTING, CampaignStatus.ACTIVE}:
            return
        move_all(db, campaign_id, [AttemptStatus.QUEUED], AttemptStatus.RUNTIME_STARTING)
        move_all(db, campaign_id, _BEGUN, AttemptStatus.FAILED, cause=Cause.INFRASTRUCTURE, error=reason)
        if withdraw_scores:
            scored = update(AttemptRow).where(
                col(AttemptRow.campaign_id) == campaign_id, col(AttemptRow.score).is_not(None)
            )
            ended = {"status": AttemptStatus.FAILED, "cause": Cause.GRADER, "error": reason}
            revision = last_revision(db, campaign_id) + 1
            db.connection().execute(scored.values(score=None, passed=None, grade=None, revision=revision, **ended))
        summary = summarise(db, campaign_id)
        _move(db, campaign_id, CampaignStatus.FAILED, error=reason, summary=summary, finished_at=time.time())
