"""Who is calling, and the accounts that an admin makes."""

import re
import time
from dataclasses import dataclass
from uuid import uuid4

from pydantic import BaseModel

from assay_core.errors import Forbidden, InvalidInput, NotSignedIn
from assay_core.passwords import hash_password, verify_password
from assay_core.throttle import SignInThrottle
from assay_core.tokens import hash_token, new_token
from control_plane.store.accounts import AccountStore
from control_plane.store.tables import TokenRow, UserRow

BROWSER_SECONDS = 30 * 86_400
# Lower case only, since a name is also part of a bank's id.
_NAME = re.compile(r"[a-z0-9](?:[a-z0-9_.-]{0,48}[a-z0-9])?")


@dataclass(frozen=True)
class User:
    user_id: str
    admin: bool = False

    def require_admin(self, action: str) -> None:
        if not self.admin:
            raise Forbidden(f"Only an admin may {action}.")


# Whoever can read the home.
OWNER = User("owner", admin=True)


class UserView(BaseModel):
    user_id: str
    admin: bool
    disabled: bool
    has_password: bool
    created_at: float

    @classmethod
    def of(cls, row: UserRow) -> "UserView":
        return cls(**row.model_dump(), has_password=row.password_hash is not None)


class NewUser(BaseModel):
    name: str
    password: str
    admin: bool = False


class UserChange(BaseModel):
    password: str | None = None
    admin: bool | None = None
    disabled: bool | None = None


class TokenView(BaseModel, from_attributes=True):
    token_id: str
    name: str
    created_at: float


class NewToken(TokenView):
    token: str


class Accounts:
    def __init__(self, store: AccountStore) -> None:
        self._store = store
        self._throttle = SignInThrottle()
        # The owner's, for as long as this process runs: one for commands, one for the printed link.
        self.command_token = new_token()
        self.link_token = new_token()

    async def open(self) -> None:
        if not await self._store.user(OWNER.user_id):
            await self._store.add_user(UserRow(user_id=OWNER.user_id, admin=True))

    async def identify(self, token: str | None) -> User:
        if token and hash_token(token) == hash_token(self.command_token):
            return OWNER
        if token and (row := await self._store.holder_of(hash_token(token))):
            return User(row.user_id, row.admin)
        raise NotSignedIn(
            "Sign in with the link that `assay serve` printed, or send `Authorization: Bearer TOKEN` "
            "with a token from `assay token create`."
        )

    async def acting_for(self, user_id: str) -> User:
        """The rights that a user has now, for work that goes on without a request of theirs."""
        if not (row := await self._store.user(user_id)) or row.disabled:
            raise Forbidden(f"The account {user_id} is disabled.")
        return User(row.user_id, row.admin)

    async def follow_link(self, token: str) -> str:
        """Trades the printed link's token for the secret of a browser's cookie."""
        if hash_token(token) != hash_token(self.link_token):
            raise NotSignedIn("This link is from an earlier start. Use the one that `assay serve` printed last.")
        return await self._cookie(OWNER.user_id)

    async def sign_in(self, name: str, password: str, address: str) -> str:
        """Returns the secret of a browser's cookie."""
        return await self._cookie(await self._check_password(name, password, address))

    async def _check_password(self, name: str, password: str, address: str) -> str:
        name = name.strip().lower()[:100]
        with self._throttle.attempt(name, address):
            row = await self._store.user(name) if _NAME.fullmatch(name) else None
            if not await verify_password(row.password_hash if row and not row.disabled else None, password):
                raise NotSignedIn("The name or the password is wrong.")
        return name

    async def _cookie(self, user_id: str) -> str:
        return (await self.create_token(User(user_id), "browser", time.time() + BROWSER_SECONDS)).token

    async def sign_out(self, secret: str) -> None:
        await self._store.forget(hash_token(secret))

    async def me(self, user: User) -> UserView:
        row = await self._store.user(user.user_id)
        assert row, "accounts are disabled, never deleted"
        return UserView.of(row)

    async def change_password(self, user: User, current: str, new: str, address: str) -> str:
        """Signs every browser out, and returns a new cookie for this one."""
        if (await self.me(user)).has_password:
            try:
                await self._check_password(user.user_id, current, address)
            except NotSignedIn:
                raise Forbidden("The current password is wrong.") from None
        await self._store.change_user(user.user_id, password_hash=await hash_password(new))
        return await self._cookie(user.user_id)

    async def create_token(self, user: User, name: str, expires_at: float | None = None) -> NewToken:
        token = new_token()
        row = TokenRow(
            token_id=uuid4().hex, token_hash=hash_token(token), user_id=user.user_id, name=name, expires_at=expires_at
        )
        await self._store.add_token(row)
        return NewToken(**row.model_dump(), token=token)

    async def tokens(self, user: User) -> list[TokenView]:
        return [TokenView.model_validate(row) for row in await self._store.api_tokens(user.user_id)]

    async def revoke(self, user: User, token_id: str) -> None:
        await self._store.revoke(user.user_id, token_id)

    async def users(self, user: User) -> list[UserView]:
        user.require_admin("list the accounts")
        return [UserView.of(row) for row in await self._store.users()]

    async def add_user(self, user: User, request: NewUser) -> UserView:
        user.require_admin("create an account")
        if not _NAME.fullmatch(name := request.name.strip().lower()):
            raise InvalidInput("A name has up to 50 letters a to z and digits, with `_`, `.` or `-` between them.")
        row = UserRow(user_id=name, password_hash=await hash_password(request.password), admin=request.admin)
        await self._store.add_user(row)
        return UserView.of(row)

    async def change_user(self, user: User, user_id: str, change: UserChange) -> UserView:
        user.require_admin("change an account")
        if user_id == OWNER.user_id and user != OWNER:
            raise Forbidden("The owner's account belongs to whoever runs the server.")
        if user_id == user.user_id and (change.disabled or change.admin is False):
            raise Forbidden("You cannot lock yourself out. Ask another admin.")
        values = change.model_dump(exclude={"password"}, exclude_none=True)
        if change.password is not None:
            values["password_hash"] = await hash_password(change.password)
        return UserView.of(await self._store.change_user(user_id, **values))
