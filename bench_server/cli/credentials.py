"""`mat-bench token` and `reset-password`. They write to the store itself, whether or not its server runs."""

import argparse
import asyncio
import secrets
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from assay_core.errors import NotFound
from assay_core.tokens import hash_token, new_token
from bench_server.cli import flags

if TYPE_CHECKING:
    from assay_core.database import Database

_DATABASE = "bench.db"


def add_token_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_store_flag(parser)
    parser.add_argument("--trusted", action="store_true", help="believe the agent's active time that it reports")
    parser.set_defaults(command=issue_token)


def add_reset_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("username", type=str.lower)
    flags.add_store_flag(parser)
    parser.set_defaults(command=reset_password)


def issue_token(arguments: argparse.Namespace) -> None:
    from bench_server.store.tables import TokenRow
    from bench_server.store.tokens import TokenStore

    arguments.store_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    token = new_token()
    row = TokenRow(token_id=uuid4().hex, token_hash=hash_token(token), trusted=arguments.trusted)
    with _opened(arguments.store_dir) as database:
        asyncio.run(TokenStore(database).save(row))
    print(token)


def reset_password(arguments: argparse.Namespace) -> None:
    from assay_core.passwords import hash_password
    from bench_server.store.accounts import AccountStore

    if not (arguments.store_dir / _DATABASE).exists():
        raise NotFound(f"{arguments.store_dir} is no server's store. Name the right one with --store-dir.")
    password = secrets.token_urlsafe(12)
    password_hash = asyncio.run(hash_password(password))
    with _opened(arguments.store_dir) as database:
        asyncio.run(AccountStore(database).reset_password(arguments.username, password_hash))
    print(password)


def _opened(store_dir: Path) -> "closing[Database]":
    from assay_core.database import Database
    from bench_server.store.tables import MIGRATIONS, Table

    return closing(Database(store_dir / _DATABASE, Table.metadata, MIGRATIONS))
