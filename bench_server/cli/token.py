"""`mat-bench token`: how an operator gives out tokens while registration is off."""

import argparse
import asyncio
from contextlib import closing
from uuid import uuid4

from assay_core.tokens import hash_token, new_token
from bench_server.cli import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_store_flag(parser)
    parser.add_argument("--trusted", action="store_true", help="believe the agent's active time that it reports")
    parser.set_defaults(command=run)


def run(arguments: argparse.Namespace) -> None:
    from assay_core.database import Database
    from bench_server.store.tables import MIGRATIONS, Table, TokenRow
    from bench_server.store.tokens import TokenStore

    arguments.store_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    token = new_token()
    row = TokenRow(token_id=uuid4().hex, token_hash=hash_token(token), trusted=arguments.trusted)
    with closing(Database(arguments.store_dir / "bench.db", Table.metadata, MIGRATIONS)) as database:
        asyncio.run(TokenStore(database).save(row))
    print(token)
