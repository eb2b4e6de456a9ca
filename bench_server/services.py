"""Builds the server's services from its options, and shuts them down in order."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from filelock import FileLock, Timeout

from assay_core.database import Database
from assay_core.errors import Conflict
from bench_server.accounts import Accounts
from bench_server.bank_check import BankChecker
from bench_server.blobs import Blobs
from bench_server.catalog import Catalog, official_banks
from bench_server.custom_banks import Banks
from bench_server.grading.grader import Grader, open_grader
from bench_server.grading.queue import GradingQueue
from bench_server.history import History
from bench_server.leaderboard import Leaderboard
from bench_server.options import Options
from bench_server.regrades import Regrades
from bench_server.results import Results
from bench_server.runs import Runs
from bench_server.session_only import SessionOnly
from bench_server.store.accounts import AccountStore
from bench_server.store.history import HistoryStore
from bench_server.store.regrades import RegradeStore
from bench_server.store.runs import RunStore
from bench_server.store.submissions import SubmissionStore
from bench_server.store.tables import MIGRATIONS, Table
from bench_server.store.tokens import TokenStore
from bench_server.submissions import Submissions
from bench_server.tokens import Tokens


@dataclass(frozen=True)
class Services:
    options: Options
    blobs: Blobs
    catalog: Catalog
    banks: Banks
    session_only: SessionOnly
    tokens: Tokens
    accounts: Accounts
    history: History
    leaderboard: Leaderboard
    runs: Runs
    submissions: Submissions
    regrades: Regrades
    results: Results
    bank_checker: BankChecker
    grader: Grader


@asynccontextmanager
async def open_services(options: Options) -> AsyncIterator[Services]:
    async with AsyncExitStack() as stack:
        options.logs.mkdir(parents=True, exist_ok=True)
        try:
            # The wait lets a server whose control plane was just killed finish leaving.
            stack.enter_context(FileLock(options.store_dir / "server.lock", timeout=5))
        except Timeout:
            raise Conflict(
                f"Another benchmark server uses {options.store_dir}. Stop it, or choose another --store-dir."
            ) from None
        database = Database(options.store_dir / "bench.db", Table.metadata, MIGRATIONS)
        stack.callback(database.close)
        blobs = Blobs(options.store_dir / "blobs")
        official = official_banks(options, blobs)
        catalog = Catalog(official)
        banks = Banks(
            options.store_dir / "question_banks", catalog, blobs, official, writable=options.allow_bank_management
        )
        tokens = Tokens(TokenStore(database), allow_registration=options.allow_token_registration)
        await tokens.set_operator(options.operator_token)

        grader = await stack.enter_async_context(open_grader(options, blobs))
        run_store, submission_store = RunStore(database), SubmissionStore(database)
        queue = GradingQueue(submission_store, run_store, grader)
        await stack.enter_async_context(queue.working(options.grading_workers))
        submissions = Submissions(submission_store, run_store, blobs, queue)
        runs, judges = Runs(run_store, catalog, blobs), [judge.name for judge in options.judges]
        yield Services(
            options=options,
            blobs=blobs,
            catalog=catalog,
            tokens=tokens,
            accounts=Accounts(AccountStore(database), tokens),
            history=History(HistoryStore(database)),
            leaderboard=Leaderboard(HistoryStore(database), catalog, banks),
            runs=runs,
            regrades=Regrades(RegradeStore(database), runs, blobs, grader, queue, judges),
            submissions=submissions,
            session_only=SessionOnly(run_store, catalog, submissions),
            banks=banks,
            results=Results(submission_store),
            bank_checker=BankChecker(blobs, grader),
            grader=grader,
        )
