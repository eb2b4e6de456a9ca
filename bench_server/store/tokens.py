import time
from collections.abc import Sequence

from sqlmodel import Session, col, or_, select

from assay_core.database import Store, looks_up, writes
from assay_core.errors import Conflict, NotFound
from bench_server.store.tables import TokenRow

_IN_USE = select(TokenRow).where(col(TokenRow.revoked_at).is_(None))


class TokenStore(Store):
    @writes
    def save(self, db: Session, token: TokenRow) -> None:
        namesakes = _IN_USE.where(TokenRow.issued_by == token.issued_by, TokenRow.name == token.name)
        if token.issued_by and db.exec(namesakes).first():
            raise Conflict(f"You have a token named {token.name!r} already. Revoke it, or choose another name.")
        db.merge(token)

    @looks_up
    def find(self, db: Session, token_hash: str) -> TokenRow | None:
        return db.exec(_IN_USE.where(TokenRow.token_hash == token_hash)).first()

    @looks_up
    def managed_by(self, db: Session, holder: str) -> Sequence[TokenRow]:
        managed = select(TokenRow).where(or_(TokenRow.issued_by == holder, TokenRow.token_id == holder))
        return db.exec(managed.order_by(col(TokenRow.created_at).desc())).all()

    @writes
    def revoke(self, db: Session, holder: str, token_id: str) -> TokenRow:
        token = db.get(TokenRow, token_id)
        if not token or holder not in {token.issued_by, token.token_id}:
            raise NotFound(f"You have no token {token_id!r}.")
        token.revoked_at = token.revoked_at or time.time()
        return token
