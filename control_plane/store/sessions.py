from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, update
from sqlmodel import Session, col, select

from assay_core.database import Store, looks_up, reads, writes
from assay_core.errors import NotFound
from control_plane.store.sharing import require_owner, visible_to
from control_plane.store.tables import SessionRow


class SessionStore(Store):
    @writes
    def add(self, db: Session, row: SessionRow) -> None:
        db.add(row)

    @looks_up
    def get(self, db: Session, user_id: str, session_id: str, *, to_change: bool = False) -> SessionRow:
        wanted = select(SessionRow).where(SessionRow.session_id == session_id, visible_to(SessionRow, user_id))
        if not (row := db.exec(wanted).first()):
            raise NotFound(f"There is no session {session_id!r}.")
        return require_owner(row, user_id) if to_change else row

    @reads
    def visible(self, db: Session, user_id: str) -> Sequence[SessionRow]:
        visible = select(SessionRow).where(visible_to(SessionRow, user_id))
        return db.exec(visible.order_by(col(SessionRow.updated_at).desc())).all()

    @writes
    def note(self, db: Session, /, session_id: str, **values: Any) -> None:
        db.exec(update(SessionRow).where(col(SessionRow.session_id) == session_id).values(**values))

    @writes
    def delete(self, db: Session, session_id: str) -> None:
        db.exec(delete(SessionRow).where(col(SessionRow.session_id) == session_id))
