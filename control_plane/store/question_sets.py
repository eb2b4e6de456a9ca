from collections.abc import Sequence
from typing import Any

from sqlmodel import Session, col, select

from assay_core.database import Store, reads, writes
from assay_core.errors import InvalidInput, NotFound
from control_plane.store.sharing import visible_to
from control_plane.store.tables import QuestionSetRow


def _find(db: Session, user_id: str, set_id: str, *, to_change: bool) -> QuestionSetRow:
    row = db.get(QuestionSetRow, set_id)
    if not row or (row.owner_id != user_id and (to_change or not row.shared)):
        raise NotFound(f"You have no question set {set_id!r}.")
    return row


def _require_free_name(db: Session, owner_id: str, name: str, set_id: str) -> None:
    named = select(QuestionSetRow.set_id).where(QuestionSetRow.owner_id == owner_id, QuestionSetRow.name == name)
    if db.exec(named).first() not in {None, set_id}:
        raise InvalidInput(f"You have a set named {name!r} already. Choose another name.")


class QuestionSetStore(Store):
    @reads
    def visible(self, db: Session, user_id: str) -> Sequence[QuestionSetRow]:
        visible = select(QuestionSetRow).where(visible_to(QuestionSetRow, user_id))
        return db.exec(visible.order_by(col(QuestionSetRow.updated_at).desc())).all()

    @reads
    def get(self, db: Session, user_id: str, set_id: str) -> QuestionSetRow:
        return _find(db, user_id, set_id, to_change=False)

    @writes
    def add(self, db: Session, row: QuestionSetRow) -> None:
        _require_free_name(db, row.owner_id, row.name, row.set_id)
        db.add(row)

    @writes
    def change(self, db: Session, /, user_id: str, set_id: str, **values: Any) -> QuestionSetRow:
        row = _find(db, user_id, set_id, to_change=True)
        _require_free_name(db, user_id, values["name"], set_id)
        return row.sqlmodel_update(values)

    @writes
    def delete(self, db: Session, user_id: str, set_id: str) -> None:
        db.delete(_find(db, user_id, set_id, to_change=True))
