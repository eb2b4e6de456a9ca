import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam, delete, func
from sqlmodel import Session, col, select

from assay_core.database import Store, looks_up, reads, writes
from assay_core.errors import Conflict, NotFound
from control_plane.store.tables import TokenRow, UserRow

_OF_BROWSERS = col(TokenRow.expires_at).is_not(None)
_HOLDER = (
    select(UserRow)
    .join(TokenRow, col(TokenRow.user_id) == UserRow.user_id)
    .where(TokenRow.token_hash == bindparam("hash"), ~col(UserRow.disabled))
    .where(func.coalesce(TokenRow.expires_at, bindparam("now")) >= bindparam("now"))
)


class AccountStore(Store):
    @looks_up
    def user(self, db: Session, user_id: str) -> UserRow | None:
        return db.get(UserRow, user_id)

    @reads
    def users(self, db: Session) -> Sequence[UserRow]:
        return db.exec(select(UserRow).order_by(col(UserRow.created_at))).all()

    @writes
    def add_user(self, db: Session, user: UserRow) -> None:
        if db.get(UserRow, user.user_id):
            raise Conflict(f"The name {user.user_id} is taken.")
        db.add(user)

    @writes
    def change_user(self, db: Session, /, user_id: str, **values: Any) -> UserRow:
        if not (user := db.get(UserRow, user_id)):
            raise NotFound(f"There is no account {user_id!r}.")
        if "password_hash" in values or values.get("disabled"):
            db.exec(delete(TokenRow).where(col(TokenRow.user_id) == user_id, _OF_BROWSERS))
        return user.sqlmodel_update(values)

    @writes
    def add_token(self, db: Session, token: TokenRow) -> None:
        db.exec(delete(TokenRow).where(col(TokenRow.expires_at) < time.time()))
        db.add(token)

    @looks_up
    def holder_of(self, db: Session, token_hash: str) -> UserRow | None:
        return db.exec(_HOLDER, params={"hash": token_hash, "now": time.time()}).first()

    @reads
    def api_tokens(self, db: Session, user_id: str) -> Sequence[TokenRow]:
        own = select(TokenRow).where(TokenRow.user_id == user_id, ~_OF_BROWSERS)
        return db.exec(own.order_by(col(TokenRow.created_at).desc())).all()

    @writes
    def revoke(self, db: Session, user_id: str, token_id: str) -> None:
        if not (token := db.get(TokenRow, token_id)) or token.user_id != user_id:
            raise NotFound(f"You have no token {token_id!r}.")
        db.delete(token)

    @writes
    def forget(self, db: Session, token_hash: str) -> None:
        db.exec(delete(TokenRow).where(col(TokenRow.token_hash) == token_hash, _OF_BROWSERS))
