from collections.abc import Sequence

from sqlmodel import Session, col, select

from assay_core.database import Store, reads, writes
from control_plane.store.tables import ErrandRow


class ErrandStore(Store):
    @writes
    def put(self, db: Session, row: ErrandRow) -> None:
        db.merge(row)

    @reads
    def of_owner(self, db: Session, kind: str, owner_id: str, errand_id: str | None = None) -> Sequence[ErrandRow]:
        """The newest first."""
        wanted = select(ErrandRow).where(ErrandRow.kind == kind, ErrandRow.owner_id == owner_id)
        if errand_id is not None:
            wanted = wanted.where(ErrandRow.errand_id == errand_id)
        return db.exec(wanted.order_by(col(ErrandRow.created_at).desc())).all()
