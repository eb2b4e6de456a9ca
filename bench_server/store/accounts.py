import time

from sqlmodel import Session, col, delete, select

from assay_core.database import Store, looks_up, writes
from assay_core.errors import Conflict, NotFound
from bench_server.store.tables import AccountRow, SignInRow


def _named(db: Session, username: str) -> AccountRow | None:
    return db.exec(select(AccountRow).where(AccountRow.username == username)).first()


class AccountStore(Store):
    @writes
    def add(self, db: Session, account: AccountRow) -> None:
        if _named(db, account.username):
            raise Conflict(f"The username {account.username} is taken.")
        db.add(account)

    @looks_up
    def named(self, db: Session, username: str) -> AccountRow | None:
        return _named(db, username)

    @writes
    def reset_password(self, db: Session, username: str, password_hash: str) -> None:
        if not (account := _named(db, username)):
            raise NotFound(f"There is no account {username!r}.")
        account.password_hash = password_hash
        # Whoever knew the old password may be signed in.
        db.exec(delete(SignInRow).where(col(SignInRow.account_id) == account.account_id))

    @writes
    def add_sign_in(self, db: Session, sign_in: SignInRow) -> None:
        db.exec(delete(SignInRow).where(col(SignInRow.expires_at) < time.time()))
        db.add(sign_in)

    @looks_up
    def sign_in(self, db: Session, secret_hash: str) -> tuple[SignInRow, AccountRow | None] | None:
        current = select(SignInRow, AccountRow).outerjoin(AccountRow).where(SignInRow.expires_at > time.time())
        return db.exec(current.where(SignInRow.secret_hash == secret_hash)).first()

    @writes
    def remove_sign_in(self, db: Session, secret_hash: str) -> None:
        db.exec(delete(SignInRow).where(col(SignInRow.secret_hash) == secret_hash))
