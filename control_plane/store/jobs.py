import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, or_, update
from sqlmodel import Session, col, select

from assay_core.database import Store, reads, writes
from assay_core.errors import NotFound
from control_plane.campaigns.states import CampaignStatus
from control_plane.evalhub.standing import has_work_left
from control_plane.store.tables import CampaignRow, JobRow

# EvalHub's SDK sends its last try about 100 seconds after the first.
_RETRY_SECONDS = 180


class JobStore(Store):
    @writes
    def add(self, db: Session, job: JobRow, campaigns: Sequence[CampaignRow]) -> JobRow:
        """EvalHub's clients repeat a POST with no key. An equal job whose id was never used is taken as this one."""
        earlier = select(JobRow).where(
            JobRow.owner_id == job.owner_id,
            JobRow.fingerprint == job.fingerprint,
            JobRow.created_at > job.created_at - _RETRY_SECONDS,
            ~col(JobRow.acknowledged),
        )
        if found := db.exec(earlier).first():
            return found
        db.add_all([job, *campaigns])
        return job

    @reads
    def get(self, db: Session, user_id: str, job_id: str) -> JobRow:
        if not (job := db.get(JobRow, job_id)) or job.owner_id != user_id:
            raise NotFound(f"You have no job {job_id[:100]!r}. List your jobs to find its id.")
        return job

    @reads
    def of_user(self, db: Session, user_id: str) -> Sequence[JobRow]:
        return db.exec(select(JobRow).where(JobRow.owner_id == user_id).order_by(col(JobRow.created_at).desc())).all()

    @reads
    def unfinished(self, db: Session) -> Sequence[JobRow]:
        return db.exec(select(JobRow).where(or_(col(JobRow.unstarted), col(JobRow.unreported)))).all()

    @reads
    def campaigns(self, db: Session, job: JobRow) -> list[CampaignRow | None]:
        """None for one that has been deleted."""
        return [db.get(CampaignRow, part.campaign_id) for part in job.parts]

    @writes
    def note(self, db: Session, /, job_id: str, **values: Any) -> None:
        db.exec(update(JobRow).where(col(JobRow.job_id) == job_id).values(values))

    @writes
    def cancel(self, db: Session, job: JobRow) -> None:
        """With the campaigns that have not begun, so that no restart starts them. A finished job keeps its state."""
        if not any(has_work_left(db.get(CampaignRow, part.campaign_id)) for part in job.parts):
            return
        db.get_one(JobRow, job.job_id).cancelled = True
        own = col(CampaignRow.campaign_id).in_([part.campaign_id for part in job.parts])
        waiting = update(CampaignRow).where(own, col(CampaignRow.status) == CampaignStatus.DRAFT)
        now = time.time()
        db.exec(waiting.values(status=CampaignStatus.CANCELLED, interrupted=False, updated_at=now, finished_at=now))

    @writes
    def delete(self, db: Session, job_id: str) -> None:
        db.exec(delete(JobRow).where(col(JobRow.job_id) == job_id))
