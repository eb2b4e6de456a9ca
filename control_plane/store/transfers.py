"""Whole campaigns on their way out and in, a few rows at a time."""

from collections.abc import Iterator, Sequence

from sqlalchemy import insert
from sqlmodel import Session, col, select

from assay_core.database import Store, reads, writes
from control_plane.export.columns import stored_columns
from control_plane.store.summary import summarise
from control_plane.store.tables import AttemptRow, CampaignRow

_BATCH = 100


class TransferStore(Store):
    @reads
    def batch(self, db: Session, campaign_id: str, start: int) -> Sequence[AttemptRow]:
        query = select(AttemptRow).where(AttemptRow.campaign_id == campaign_id, AttemptRow.position >= start)
        return db.exec(query.order_by(col(AttemptRow.position)).limit(_BATCH)).all()

    @writes
    def add(self, db: Session, campaign: CampaignRow, attempts: Iterator[AttemptRow]) -> None:
        """The summary is added up here, whatever the campaign came with."""
        db.add(campaign)
        db.flush()
        for row in attempts:
            db.connection().execute(
                insert(AttemptRow), {name: getattr(row, name) for name in stored_columns(AttemptRow)}
            )
        campaign.summary = summarise(db, campaign.campaign_id)
