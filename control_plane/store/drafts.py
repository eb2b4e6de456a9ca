import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, func
from sqlalchemy.orm import defer
from sqlmodel import Session, col, select

from assay_core.database import Store, reads, writes
from assay_core.errors import Conflict, NotFound
from control_plane.authoring.models import Spent, Template
from control_plane.store.sharing import require_owner, visible_to
from control_plane.store.tables import DraftRow, TemplateRow, UserBankRow

_LONG_COLUMNS = ("question_yaml", "evidence", "work", "proof", "refinements", "generation")


class DraftStore(Store):
    @writes
    def add(self, db: Session, row: DraftRow) -> None:
        db.add(row)

    @reads
    def get(self, db: Session, user_id: str, draft_id: str, *, to_change: bool = False) -> DraftRow:
        wanted = select(DraftRow).where(DraftRow.draft_id == draft_id, visible_to(DraftRow, user_id))
        if not (row := db.exec(wanted).first()):
            raise NotFound(f"There is no draft {draft_id!r}.")
        return require_owner(row, user_id) if to_change else row

    @reads
    def visible(self, db: Session, user_id: str, batch_id: str | None) -> Sequence[DraftRow]:
        """Without their long columns."""
        wanted = select(DraftRow).where(visible_to(DraftRow, user_id))
        wanted = wanted.options(*(defer(getattr(DraftRow, name)) for name in _LONG_COLUMNS))
        if batch_id:
            wanted = wanted.where(DraftRow.batch_id == batch_id)
        return db.exec(wanted.order_by(col(DraftRow.updated_at).desc())).all()

    @reads
    def latest_version(self, db: Session, owner_id: str, question_id: str | None) -> int:
        same = select(func.max(DraftRow.version)).where(
            DraftRow.owner_id == owner_id,
            DraftRow.question_id == question_id,
            col(DraftRow.published_bank_id).is_not(None),
        )
        return db.exec(same).one() or 0

    @writes
    def change(self, db: Session, /, draft_id: str, spent: Spent | None = None, **values: Any) -> DraftRow:
        """`spent` is added to what the draft has cost."""
        if not (row := db.get(DraftRow, draft_id)):
            raise NotFound("The draft was deleted meanwhile.")
        return row.sqlmodel_update({**values, "spent": row.spent + (spent or Spent()), "updated_at": time.time()})

    @writes
    def delete(self, db: Session, draft_id: str) -> None:
        db.exec(delete(DraftRow).where(col(DraftRow.draft_id) == draft_id))


class UserBankStore(Store):
    @reads
    def get(self, db: Session, server: str, owner_id: str) -> str | None:
        row = db.get(UserBankRow, (server, owner_id))
        return row.bank_id if row else None

    @reads
    def is_taken(self, db: Session, server: str, bank_id: str) -> bool:
        wanted = select(UserBankRow).where(UserBankRow.server == server, UserBankRow.bank_id == bank_id)
        return db.exec(wanted).first() is not None

    @writes
    def claim(self, db: Session, server: str, owner_id: str, bank_id: str) -> None:
        db.merge(UserBankRow(server=server, owner_id=owner_id, bank_id=bank_id))


def _template(db: Session, owner_id: str, template_id: str) -> TemplateRow:
    if not (row := db.get(TemplateRow, (owner_id, template_id))):
        raise NotFound(f"You have no template {template_id!r}.")
    return row


class TemplateStore(Store):
    @reads
    def of_owner(self, db: Session, owner_id: str) -> Sequence[TemplateRow]:
        return db.exec(select(TemplateRow).where(TemplateRow.owner_id == owner_id).order_by("template_id")).all()

    @reads
    def get(self, db: Session, owner_id: str, template_id: str) -> Template:
        return _template(db, owner_id, template_id).template

    @writes
    def put(self, db: Session, owner_id: str, template_id: str, template: Template, replaces: str | None) -> None:
        if replaces:
            db.delete(_template(db, owner_id, replaces))
            db.flush()
        if db.get(TemplateRow, (owner_id, template_id)):
            raise Conflict(f"You have a template {template_id} already. Choose another name.")
        db.add(TemplateRow(owner_id=owner_id, template_id=template_id, template=template))

    @writes
    def delete(self, db: Session, owner_id: str, template_id: str) -> None:
        db.delete(_template(db, owner_id, template_id))
