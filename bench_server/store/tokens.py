from sqlmodel import Session, select

from assay_core.database import Store, reads, writes
from bench_server.store.tables import TokenRow


class TokenStore(Store):
    @writes
    def save(self, db: Session, token: TokenRow) -> None:
        db.merge(token)

    @reads
    def find(self, db: Session, token_hash: str) -> TokenRow | None:
        return db.exec(select(TokenRow).where(TokenRow.token_hash == token_hash)).first()
