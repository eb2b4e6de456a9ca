"""API tokens: who is calling."""

from datetime import datetime
from uuid import uuid4

from pydantic import BaseModel

from assay_core.errors import Forbidden, NotSignedIn
from assay_core.tokens import hash_token, new_token
from bench_server.store.tables import TokenRow
from bench_server.store.tokens import TokenStore

# The token that owns the official banks. Its secret may change at every start; its runs stay its own.
OPERATOR = "operator"


class IssuedToken(BaseModel):
    token: str
    created_at: datetime


class Tokens:
    def __init__(self, store: TokenStore, *, allow_registration: bool) -> None:
        self._store = store
        self._allow_registration = allow_registration
        self._known: dict[str, TokenRow] = {}

    async def set_operator(self, token: str | None) -> None:
        """Without a token, the last one stops working."""
        await self._store.save(TokenRow(token_id=OPERATOR, token_hash=hash_token(token or new_token())))

    async def register(self) -> IssuedToken:
        if not self._allow_registration:
            raise Forbidden("Token registration is off. The operator can turn it on with --allow-token-registration.")
        token = new_token()
        row = TokenRow(token_id=uuid4().hex, token_hash=hash_token(token))
        await self._store.save(row)
        return IssuedToken(token=token, created_at=row.created_at)

    async def identify(self, token: str | None) -> TokenRow:
        if not token:
            raise NotSignedIn("Send a token in the X-API-Token header.")
        token_hash = hash_token(token)
        if not (row := self._known.get(token_hash) or await self._store.find(token_hash)):
            raise NotSignedIn("This server does not know that token.")
        self._known[token_hash] = row
        return row
