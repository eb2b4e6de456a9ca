"""Who is calling."""

import time
from dataclasses import dataclass
from uuid import uuid4

from assay_core.errors import NotSignedIn
from assay_core.tokens import hash_token, new_token
from control_plane.store.tables import TokenRow
from control_plane.store.tokens import TokenStore

BROWSER_SECONDS = 30 * 86_400


@dataclass(frozen=True)
class User:
    user_id: str


# Whoever can read the home.
OWNER = User("owner")


class Accounts:
    def __init__(self, store: TokenStore) -> None:
        self._store = store
        # The owner's, for as long as this process runs: one for commands, one for the printed link.
        self.command_token = new_token()
        self.link_token = new_token()

    async def identify(self, token: str | None) -> User:
        if token and hash_token(token) == hash_token(self.command_token):
            return OWNER
        if token and (user_id := await self._store.user_of(hash_token(token))):
            return User(user_id)
        raise NotSignedIn(
            "Sign in with the link that `assay serve` printed, or send `Authorization: Bearer TOKEN` "
            "with a token from `assay token create`."
        )

    async def create_token(self, user: User, name: str, expires_at: float | None = None) -> str:
        token = new_token()
        await self._store.add(
            TokenRow(
                token_id=uuid4().hex,
                token_hash=hash_token(token),
                user_id=user.user_id,
                name=name,
                expires_at=expires_at,
            )
        )
        return token

    async def follow_link(self, token: str) -> str:
        """Trades the printed link's token for the secret of a browser's cookie."""
        if hash_token(token) != hash_token(self.link_token):
            raise NotSignedIn("This link is from an earlier start. Use the one that `assay serve` printed last.")
        return await self.create_token(OWNER, "browser", time.time() + BROWSER_SECONDS)
