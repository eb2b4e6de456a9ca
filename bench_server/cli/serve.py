"""`mat-bench serve`."""

import argparse
import asyncio
import os
import socket
import sys
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from assay_core.bounded_yaml import YamlError, load_yaml
from assay_core.errors import InvalidInput
from assay_core.process import log_to, starting_up, stop_requested
from assay_core.sockets import listen, url_of
from assay_core.terminal import plain
from bench_server.cli import flags
from bench_server.options import Options

LOG_LEVELS = ("debug", "info", "warning", "error", "critical")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    add("--port", type=int, default=8080, help="default: %(default)s")
    flags.add_store_flag(parser)
    add("--allow-token-registration", action="store_true", help="let anyone who can connect get a token")
    add("--allow-bank-management", action="store_true", help="let tokens create banks and publish to them")
    add("--original-routes-only", action="store_true", help="leave out Assay's additions to the protocol")
    add("--log-level", type=str.lower, choices=LOG_LEVELS, help="default: info")
    # How `assay serve` runs this server: on its socket, until it closes our standard input.
    add("--inherit-socket", type=int, help=argparse.SUPPRESS)
    flags.add_selection_flags(parser)
    flags.add_grading_flags(parser)
    parser.set_defaults(command=run)


def run(arguments: argparse.Namespace) -> None:
    import uvloop

    supervised = arguments.inherit_socket is not None
    listener = socket.socket(fileno=arguments.inherit_socket) if supervised else listen(arguments.host, arguments.port)
    variables = flags.environment(arguments)
    os.environ.pop("MAT_BENCH_OPERATOR_TOKEN", None)
    options = replace(
        flags.grading_options(arguments, arguments.store_dir, variables),
        operator_token=variables.get("MAT_BENCH_OPERATOR_TOKEN"),
        allow_token_registration=arguments.allow_token_registration,
        allow_bank_management=arguments.allow_bank_management,
        original_routes_only=arguments.original_routes_only,
    )
    options.store_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    level = arguments.log_level or variables.get("MAT_BENCH_LOG_LEVEL") or _stored_level(options.store_dir)
    if (level := str(level).strip().lower()) not in LOG_LEVELS:
        raise InvalidInput(f"{level!r} is no log level. Choose one of {', '.join(LOG_LEVELS)}.")
    log_to(options.logs / "api-server.log", level)
    uvloop.run(_serve(options, listener, supervised=supervised, access_log=level == "debug"))


def _stored_level(store_dir: Path) -> object:
    file = store_dir / "config.yaml"
    try:
        config = (load_yaml(file.read_bytes()) if file.exists() else None) or {}
        return (config.get("server") or {}).get("log_level") or config.get("log_level") or "info"
    except (YamlError, AttributeError):
        raise InvalidInput(f"{file} cannot be read. It holds lines such as `log_level: info`.") from None


async def _serve(options: Options, listener: socket.socket, *, supervised: bool, access_log: bool) -> None:
    stop = stop_requested()
    if supervised:
        asyncio.get_running_loop().add_reader(sys.stdin, stop.set)
    async with AsyncExitStack() as stack:
        with starting_up():
            from assay_core.http import serving
            from bench_server.app import create_app
            from bench_server.services import open_services

            bench = await stack.enter_async_context(open_services(options))
            await stack.enter_async_context(serving(create_app(bench), listener, access_log=access_log))
        for problem in bench.catalog.problems:
            print(plain(f"Warning: {problem}"), file=sys.stderr, flush=True)
        print(f"Serving {len(bench.catalog.entries)} questions at {url_of(listener)}/bench", flush=True)
        await stop.wait()
        if supervised:
            asyncio.get_running_loop().remove_reader(sys.stdin)
