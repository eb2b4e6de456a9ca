"""`mat-bench serve`."""

import argparse
import asyncio
import gc
import os
import socket
import sys
from pathlib import Path

from assay_core.process import log_to, stop_requested
from assay_core.sockets import listen, url_of
from bench_server.options import Options


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    add("--port", type=int, default=8080, help="default: %(default)s")
    add("--question-bank-dir", type=Path, nargs="+", action="extend", default=[], metavar="DIR", help="banks to host")
    add("--with-starter-bank", action="store_true", help="host the starter bank beside them")
    add("--store-dir", type=Path, default="~/.matbench", help="database, files and logs (default: %(default)s)")
    add("--grading-workers", type=positive, default=Options.grading_workers, help="submissions graded at once")
    add("--verifier-timeout", type=positive, default=Options.verifier_timeout, help="seconds for one criterion")
    add("--allow-token-registration", action="store_true", help="let anyone who can connect get a token")
    add("--allow-bank-management", action="store_true", help="let tokens create banks and publish to them")
    add("--log-level", default="info", type=str.lower, choices=["debug", "info", "warning", "error", "critical"])
    # How `assay serve` runs this server: on its socket, until it closes our standard input.
    add("--inherit-socket", type=int, help=argparse.SUPPRESS)
    parser.set_defaults(command=run)


def run(arguments: argparse.Namespace) -> None:
    import uvloop

    supervised = arguments.inherit_socket is not None
    listener = socket.socket(fileno=arguments.inherit_socket) if supervised else listen(arguments.host, arguments.port)
    options = Options(
        store_dir=arguments.store_dir.expanduser(),
        bank_dirs=[folder.expanduser() for folder in arguments.question_bank_dir],
        with_starter_bank=arguments.with_starter_bank,
        operator_token=os.environ.pop("MAT_BENCH_OPERATOR_TOKEN", None),
        allow_token_registration=arguments.allow_token_registration,
        allow_bank_management=arguments.allow_bank_management,
        grading_workers=arguments.grading_workers,
        verifier_timeout=arguments.verifier_timeout,
    )
    options.store_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    log_to(options.logs / "api-server.log", arguments.log_level)
    uvloop.run(_serve(options, listener, supervised=supervised, access_log=arguments.log_level == "debug"))


async def _serve(options: Options, listener: socket.socket, *, supervised: bool, access_log: bool) -> None:
    from assay_core.http import serving
    from bench_server.app import create_app
    from bench_server.services import open_services

    stop = stop_requested()
    if supervised:
        asyncio.get_running_loop().add_reader(sys.stdin, stop.set)
    async with open_services(options) as bench, serving(create_app(bench), listener, access_log=access_log):
        # What is loaded by now lives as long as the server, so the collector need not keep visiting it.
        gc.freeze()
        for problem in bench.catalog.problems:
            print(f"Warning: {problem}", file=sys.stderr, flush=True)
        print(f"Serving {len(bench.catalog.entries)} questions at {url_of(listener)}/bench", flush=True)
        await stop.wait()
        if supervised:
            asyncio.get_running_loop().remove_reader(sys.stdin)
