"""Regrades and overrides. Their history lies in the rows of the campaign and its attempts."""

import time
from collections.abc import Mapping, Sequence

from sqlmodel import Session, col, select

from assay_core.database import Store, reads, writes
from assay_core.errors import Conflict, NotFound
from control_plane.campaigns.states import LIVE_CAMPAIGNS, AttemptStatus, CampaignStatus
from control_plane.regrading.grades import NewGrade, add_override, history_of, replace_grade
from control_plane.regrading.models import Bill, GradeHistory, Override, Regrade, Resubmission, Standing
from control_plane.store.attempts import attempts_of, last_revision
from control_plane.store.campaigns import shortfall
from control_plane.store.summary import summarise
from control_plane.store.tables import AttemptRow, CampaignRow

INTERRUPTED = "The control plane stopped."


def _touch(db: Session, campaign: CampaignRow, rows: Sequence[AttemptRow]) -> None:
    revision, campaign.updated_at = last_revision(db, campaign.campaign_id) + 1, time.time()
    for row in rows:
        row.revision, row.updated_at = revision, campaign.updated_at
    db.flush()
    campaign.summary = summarise(db, campaign.campaign_id)


def _jury(rows: Sequence[AttemptRow], judges: list[str], regrade: Regrade) -> list[str] | None:
    """The current judges, and any other whose votes a fault has left standing."""
    if not any(row.question.needs_judge for row in rows):
        return None
    grades = [row.grade for row in rows if row.grade and row.question_id not in regrade.needs_new_run]
    voters = {vote.judge for grade in grades for result in grade.criteria_results.values() for vote in result.votes}
    return [*judges, *sorted(voters - set(judges))]


class RegradeStore(Store):
    @reads
    def attempts(self, db: Session, campaign_id: str) -> Sequence[AttemptRow]:
        return attempts_of(db, campaign_id)

    @writes
    def begin(self, db: Session, wanted: CampaignRow, *, ask_judges_only: bool) -> tuple[Regrade, Sequence[AttemptRow]]:
        campaign, now = db.get(CampaignRow, wanted.campaign_id), time.time()
        if not campaign or campaign.status in LIVE_CAMPAIGNS:
            raise Conflict(f"Campaign {wanted.campaign_id} was reopened or deleted meanwhile.")
        before = Standing.model_validate(campaign, from_attributes=True)
        campaign.regrade = Regrade(started_at=now, before=before, ask_judges_only=ask_judges_only)
        campaign.status, campaign.error, campaign.interrupted = CampaignStatus.ACTIVE, None, False
        campaign.configuration, campaign.updated_at = wanted.configuration, now
        return campaign.regrade, attempts_of(db, campaign.campaign_id)

    @writes
    def finish(
        self,
        db: Session,
        campaign_id: str,
        regrade: Regrade,
        grades: Mapping[str, NewGrade] | None = None,
        judges: list[str] | None = None,
    ) -> None:
        """Without `grades`, by attempt, the campaign goes back to how it stood."""
        campaign, changed, flipped = db.get_one(CampaignRow, campaign_id), [], 0
        if grades is not None:
            rows = attempts_of(db, campaign_id)
            changed = [row for row in rows if row.attempt_id in grades]
            for row in changed:
                passed = row.passed
                replace_grade(row, grades[row.attempt_id])
                flipped += passed is not None and passed != row.passed
            if judges is not None:
                campaign.judges = _jury(rows, judges, regrade)
        _touch(db, campaign, changed)
        state = "unfinished" if regrade.error else "finished"
        campaign.regrade = regrade.model_copy(update={"state": state, "regraded": len(changed), "flipped": flipped})
        campaign.sqlmodel_update(regrade.before.model_dump())
        summary = campaign.summary
        if summary.by_status.get(AttemptStatus.COMPLETED) == summary.attempts:
            campaign.status, campaign.error = CampaignStatus.COMPLETED, None
        elif changed and campaign.status == CampaignStatus.FAILED:
            campaign.error = shortfall(summary)

    @writes
    def charge(self, db: Session, attempt_id: str, job_id: str, bill: Bill) -> Bill:
        """Adds to the attempt's judge spend the part of a job's bill that is new, and returns that part."""
        row = db.get_one(AttemptRow, attempt_id)
        history = history_of(row)
        charged = history.bills.get(job_id, Bill())
        if bill.judge_tokens == charged.judge_tokens and job_id in history.bills:
            return Bill()
        added, history.bills[job_id] = bill.plus(charged, -1), bill
        row.sqlmodel_update(Bill.model_validate(row, from_attributes=True).plus(added).model_dump())
        row.grade_history = history
        return added

    @writes
    def note_resubmission(self, db: Session, attempt_id: str, sent: Resubmission) -> None:
        row = db.get_one(AttemptRow, attempt_id)
        row.grade_history = history_of(row).model_copy(update={"resubmission": sent})

    @writes
    def override(self, db: Session, attempt_id: str, override: Override) -> None:
        if not (row := db.get(AttemptRow, attempt_id)):
            raise NotFound("The campaign has been deleted.")
        add_override(row, override)
        _touch(db, db.get_one(CampaignRow, row.campaign_id), [row])

    @reads
    def overridden(self, db: Session, user_id: str) -> list[GradeHistory]:
        own = select(CampaignRow.campaign_id).where(CampaignRow.owner_id == user_id, col(CampaignRow.origin).is_(None))
        query = select(col(AttemptRow.grade_history)).where(
            col(AttemptRow.campaign_id).in_(own), col(AttemptRow.overridden)
        )
        return [history for history in db.exec(query) if history]
