"""Passwords, kept as Argon2id hashes."""

import asyncio
import secrets
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from assay_core.errors import BadRequest

LONGEST = 1024

_hasher = PasswordHasher()
# A hash takes 64 MiB, so a flood of sign-ins waits here and leaves the memory and the other threads alone.
_threads = ThreadPoolExecutor(2, "argon2")


async def hash_password(password: str, *, shortest: int = 8) -> str:
    if not shortest <= len(password) <= LONGEST:
        raise BadRequest(f"A password has from {shortest} to {LONGEST} characters.")
    return await asyncio.get_running_loop().run_in_executor(_threads, _hasher.hash, _encoded(password))


async def verify_password(password_hash: str | None, password: str) -> bool:
    """Give None for an unknown user: the refusal then takes as long as for a wrong password."""
    return await asyncio.get_running_loop().run_in_executor(_threads, _verify, password_hash, password)


def _verify(password_hash: str | None, password: str) -> bool:
    try:
        return _hasher.verify(password_hash or _decoy(), _encoded(password))
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_bytes())


def _encoded(password: str) -> bytes:
    # Keyboards differ in whether "é" is one code point or two.
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
