"""Puts an approved question into its owner's bank, or into the export folder."""

import asyncio
import secrets
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from assay_core.errors import Conflict, Unavailable
from control_plane.accounts import User
from control_plane.bench_client import BenchClient
from control_plane.bench_link import BenchLink
from control_plane.settings import Settings
from control_plane.store.drafts import UserBankStore


class OwnBank(BaseModel):
    bank_id: str
    exists: bool
    bank: dict[str, Any] | None


class Publisher:
    """One token owns every user's bank, so the benchmark server cannot keep two users apart. This does: a user gets
    only a bank that was created for them."""

    def __init__(self, settings: Callable[[], Settings], link: BenchLink, store: UserBankStore) -> None:
        self._settings = settings
        self._link = link
        self._store = store
        self._claiming = asyncio.Lock()

    async def own_bank(self, user: User) -> OwnBank:
        url = self._link.configured_url
        bank_id = await self._store.get(url or "", user.user_id)
        bank = await (await self._link.connect(url)).bank(bank_id) if bank_id else None
        return OwnBank(bank_id=bank_id or f"user-{user.user_id}", exists=bank is not None, bank=bank)

    async def publish(self, user: User, question: dict[str, Any], files: Mapping[str, bytes], *, replace: bool) -> str:
        """Returns the bank's id."""
        url = self._link.configured_url
        bench = await self._link.connect(url)
        if replace and not bench.extensions:
            raise Conflict(f"The benchmark server at {url} cannot replace a question. Export the new version instead.")
        bank_id = await self._claim(user, bench, url or "")
        await bench.publish(bank_id, question, files, replace=replace)
        return bank_id

    async def claim(self, user: User) -> tuple[BenchClient, str]:
        """The user's bank, created if need be, and its server."""
        url = self._link.configured_url
        bench = await self._link.connect(url)
        return bench, await self._claim(user, bench, url or "")

    async def _claim(self, user: User, bench: BenchClient, server: str) -> str:
        async with self._claiming:
            own = await self._store.get(server, user.user_id)
            if own and await bench.bank(own) is not None:
                return own
            bank_id = own or f"user-{user.user_id}"
            # Every home has an `owner`, so on a shared server that name is soon taken.
            if not own and (await bench.bank(bank_id) is not None or await self._store.is_taken(server, bank_id)):
                bank_id += f"-{secrets.token_hex(4)}"
            await bench.create_bank(bank_id, f"Questions of {user.user_id}")
            await self._store.claim(server, user.user_id, bank_id)
            return bank_id

    async def export(self, question_id: str, text: str, files: Mapping[str, bytes]) -> None:
        if not (root := self._settings().benchmark.question_bank_root):
            raise Unavailable(
                "No export folder is set. An admin sets one with `assay config set benchmark.question_bank_root=DIR`."
            )
        try:
            await asyncio.to_thread(_write_whole, root / question_id, {**files, "question.yaml": text.encode()})
        except OSError as error:
            raise Unavailable(f"The export folder cannot be written: {error.strerror}.") from None


def _write_whole(folder: Path, files: Mapping[str, bytes]) -> None:
    if folder.exists() or folder.is_symlink():
        raise Conflict(f"The export folder has a {folder.name} already. Change the draft's id, or remove that one.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # A bank's loader passes over a folder whose name starts with a dot.
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".incoming-") as incoming:
        staged = Path(incoming, folder.name)
        for path, content in files.items():
            (staged / path).parent.mkdir(parents=True, exist_ok=True)
            (staged / path).write_bytes(content)
        staged.rename(folder)
