"""Bearer tokens. Only their hashes are stored."""

import hashlib
import secrets


def new_token() -> str:
    return secrets.token_hex(32)


def hash_token(token: str) -> str:
    # A token has 256 random bits, so a fast hash without salt is enough.
    return hashlib.sha256(token.encode()).hexdigest()
