import time

from sqlmodel import Session, select

from assay_core.database import Store, looks_up, writes
from control_plane.store.tables import TokenRow


class TokenStore(Store):
    @writes
    def add(self, db: Session, token: TokenRow) -> None:
        db.add(token)

    @looks_up
    def user_of(self, db: Session, token_hash: str) -> str | None:
        token = db.exec(select(TokenRow).where(TokenRow.token_hash == token_hash)).first()
        return token.user_id if token and (token.expires_at is None or token.expires_at > time.time()) else None
