"""API tokens: who is calling."""

from datetime import datetime
from typing import Annotated
from uuid import uuid4

from pydantic import BaseModel, Field, StringConstraints

from assay_core.errors import Forbidden, NotSignedIn
from assay_core.tokens import hash_token, new_token
from bench_server.store.tables import TokenRow
from bench_server.store.tokens import TokenStore

# The token that owns the official banks. Its secret may change at every start; its runs stay its own.
OPERATOR = "operator"


class TokenRequest(BaseModel):
    agent_name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    trusted: bool = False


class IssuedToken(BaseModel):
    token: str
    created_at: datetime


class TokenInfo(BaseModel, from_attributes=True, validate_by_name=True):
    token_id: str
    agent_name: str = Field(validation_alias="name")
    trusted: bool
    created_at: datetime
    revoked_at: datetime | None


class NamedToken(TokenInfo):
    token: str


class Tokens:
    """A holder is an account or a token, by its id. It manages the tokens that it issued, and itself."""

    def __init__(self, store: TokenStore, *, allow_registration: bool) -> None:
        self._store = store
        self.allow_registration = allow_registration
        self._known: dict[str, TokenRow] = {}

    async def set_operator(self, token: str | None) -> None:
        """Without a token, the last one stops working."""
        await self._store.save(TokenRow(token_id=OPERATOR, token_hash=hash_token(token or new_token())))

    def require_registration(self) -> None:
        if not self.allow_registration:
            raise Forbidden("Token registration is off. The operator can turn it on with --allow-token-registration.")

    async def register(self) -> IssuedToken:
        self.require_registration()
        token = new_token()
        row = TokenRow(token_id=uuid4().hex, token_hash=hash_token(token))
        await self._store.save(row)
        return IssuedToken(token=token, created_at=row.created_at)

    async def issue(self, holder: str, request: TokenRequest) -> NamedToken:
        if holder != OPERATOR:
            self.require_registration()
            if request.trusted:
                raise Forbidden("Only the operator can issue a trusted token.")
        token = new_token()
        row = TokenRow(
            token_id=uuid4().hex,
            token_hash=hash_token(token),
            name=request.agent_name,
            trusted=request.trusted,
            issued_by=holder,
        )
        await self._store.save(row)
        return NamedToken(**row.model_dump(), token=token)

    async def managed_by(self, holder: str) -> list[TokenInfo]:
        """Newest first, revoked ones included."""
        return [TokenInfo.model_validate(row) for row in await self._store.managed_by(holder)]

    async def revoke(self, holder: str, token_id: str) -> None:
        if token_id == OPERATOR:
            raise Forbidden("To change the operator's token, start the server with another MAT_BENCH_OPERATOR_TOKEN.")
        row = await self._store.revoke(holder, token_id)
        self._known.pop(row.token_hash, None)

    async def identify(self, token: str | None) -> TokenRow:
        if not token:
            raise NotSignedIn("Send a token in the X-API-Token header.")
        if not (row := await self.with_hash(hash_token(token))):
            raise NotSignedIn("This server does not know that token.")
        return row

    async def with_hash(self, token_hash: str) -> TokenRow | None:
        # The look-up never yields, so a token that is being revoked cannot slip back in after its removal.
        if row := self._known.get(token_hash) or await self._store.find(token_hash):
            self._known[token_hash] = row
        return row
