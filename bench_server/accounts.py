"""Who is at the browser. A person signs in with an account's password, or with an API token."""

import re
import time
from dataclasses import dataclass
from typing import Annotated
from uuid import uuid4

from pydantic import BaseModel, Field, StringConstraints

from assay_core.errors import BadRequest, Conflict, Forbidden, NotSignedIn
from assay_core.passwords import hash_password, verify_password
from assay_core.throttle import SignInThrottle, Throttle
from assay_core.tokens import hash_token, new_token
from bench_server.store.accounts import AccountStore
from bench_server.store.tables import AccountRow, SignInRow
from bench_server.tokens import OPERATOR, NamedToken, TokenRequest, Tokens

SIGN_IN_SECONDS = 7 * 86_400
# The original's rule, which its clients count on.
SHORTEST_PASSWORD = 6
_USERNAME = re.compile(r"[a-z0-9][a-z0-9_.@-]{0,59}")


class Credentials(BaseModel):
    """A username and a password, or else a token."""

    username: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, max_length=200)] = ""
    password: str = Field(default="", repr=False)
    token: Annotated[str, StringConstraints(strip_whitespace=True)] = Field(default="", repr=False)


@dataclass(frozen=True)
class Visitor:
    # The account's id or, without an account, the token's.
    holder: str
    name: str
    has_account: bool
    # Whose sessions and banks are the visitor's. A token that signs in gets none of the rest of its account.
    token_ids: frozenset[str]

    @property
    def is_operator(self) -> bool:
        return self.holder == OPERATOR

    def owns(self, owner: str) -> bool:
        return owner == self.holder or owner in self.token_ids


class Accounts:
    def __init__(self, store: AccountStore, tokens: Tokens) -> None:
        self._store = store
        self._tokens = tokens
        self._sign_ins = SignInThrottle()
        self._registrations = Throttle(30, "new accounts from this address")

    async def register(self, credentials: Credentials, address: str) -> str:
        """Returns the secret of a cookie. An account can issue tokens, so it needs the permission that they need."""
        self._tokens.require_registration()
        if not _USERNAME.fullmatch(credentials.username):
            raise BadRequest("A username has up to 60 letters, digits and _ . @ -, and starts with a letter or digit.")
        if credentials.username == OPERATOR:
            raise Conflict(f"The username {OPERATOR} is taken.")
        self._registrations.count(address)
        password_hash = await hash_password(credentials.password, shortest=SHORTEST_PASSWORD)
        account = AccountRow(account_id=uuid4().hex, username=credentials.username, password_hash=password_hash)
        await self._store.add(account)
        return await self._admit(account_id=account.account_id)

    async def sign_in(self, credentials: Credentials, address: str) -> str:
        """Returns the secret of a cookie."""
        if credentials.token:
            with self._sign_ins.attempt(None, address):
                token = await self._tokens.identify(credentials.token)
            return await self._admit(token_hash=token.token_hash)
        with self._sign_ins.attempt(credentials.username, address):
            account = await self._store.named(credentials.username)
            matches = await verify_password(account.password_hash if account else None, credentials.password)
            if not (account and matches):
                raise NotSignedIn("The username or the password is wrong.")
        return await self._admit(account_id=account.account_id)

    async def _admit(self, **proof: str) -> str:
        secret = new_token()
        await self._store.add_sign_in(
            SignInRow(secret_hash=hash_token(secret), expires_at=time.time() + SIGN_IN_SECONDS, **proof)
        )
        return secret

    async def sign_out(self, secret: str | None) -> None:
        if secret:
            await self._store.remove_sign_in(hash_token(secret))

    async def visitor(self, secret: str | None) -> Visitor | None:
        if not secret or not (found := await self._store.sign_in(hash_token(secret))):
            return None
        sign_in, account = found
        if account:
            token_ids = frozenset(token.token_id for token in await self._tokens.managed_by(account.account_id))
            return Visitor(account.account_id, account.username, True, token_ids)
        if token := await self._tokens.with_hash(sign_in.token_hash or ""):
            name = OPERATOR if token.token_id == OPERATOR else f"token {token.name or token.token_id[:8]}"
            return Visitor(token.token_id, name, False, frozenset([token.token_id]))
        return None

    def may_issue_tokens(self, visitor: Visitor) -> bool:
        return visitor.is_operator or (visitor.has_account and self._tokens.allow_registration)

    async def issue_token(self, visitor: Visitor, request: TokenRequest) -> NamedToken:
        if not self.may_issue_tokens(visitor):
            self._tokens.require_registration()
            raise Forbidden("A token cannot issue tokens. Sign in to an account.")
        return await self._tokens.issue(visitor.holder, request)
