"""The two commands as real processes, each with a home of its own and none of the developer's settings."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import httpx2
import psutil

BIN = Path(sys.executable).parent
CHECKOUT = Path(__file__).parents[2]
CAMPAIGNS = "/api/evaluations/campaigns"
OPERATOR_TOKEN = "the-operators-token"
# Only there to end a test that has failed.
PATIENCE_SECONDS = 150
# For a time limit that must fall after something has happened. How long that takes is up to the machine's load, so
# a test takes the next when one fell too early. A fault of ours fails under all of them.
GROWING_LIMITS = (1, 4, 16, 64)


def clean_environment(**variables):
    return {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", **{name: str(value) for name, value in variables.items()}}


def eventually(probe, seconds=PATIENCE_SECONDS):
    """The first truthy result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


async def until(condition):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not condition():
            await asyncio.sleep(0.01)


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def reserved_port():
    """It refuses connections and is given to nobody else, but a server that is told its number can listen on it."""
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextmanager
def running(command, environment, **options):
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE_SECONDS)
            finally:
                process.kill()


def await_url(process):
    for line in process.stdout:
        if found := re.search(r"http://\S+/(bench|login\S+)", line):
            return found[0]
    raise AssertionError(f"{process.args} ended with code {process.wait()} before it served")


class Api(httpx2.Client):
    def __init__(self, base_url, **headers):
        super().__init__(base_url=base_url, headers=headers, timeout=120, trust_env=False)

    def ok(self, method, path, **options):
        response = self.request(method, path, **options)
        assert response.is_success, f"{response.status_code} {response.text}"
        return response.json() if response.content else None


class BenchApi(Api):
    def __init__(self, url, token=None):
        super().__init__(url, **({"X-API-Token": token} if token else {}))

    def open_run(self, *question_ids, model_name="a-model", **selection):
        session = self.ok("POST", "/sessions", json={"model_name": model_name})
        body = {"question_ids": list(question_ids), **selection}
        return self.ok("POST", "/runs", params={"session_id": session["session_id"]}, json=body)

    def submit(self, run, question_id, answer="", files=None, key=None, **meta):
        parts = [("meta", (None, json.dumps({"answer": answer, **meta})))]
        parts += [("output", (name, content)) for name, content in (files or {}).items()]
        headers = {"Idempotency-Key": key or uuid4().hex}
        return self.post(f"/submit/{question_id}", params={"run_id": run["run_id"]}, headers=headers, files=parts)

    def finished_job(self, receipt):
        assert receipt.is_success, receipt.text
        path = f"/grading-jobs/{receipt.json()['job_id']}"
        eventually(lambda: self.ok("GET", path, params={"wait": 5})["status"] in {"completed", "failed"})
        return self.ok("GET", path)

    def grade(self, question_id, answer="", files=None, **meta):
        return self.finished_job(self.submit(self.open_run(question_id), question_id, answer, files, **meta))["result"]


class BenchServer:
    def __init__(self, process, store):
        self.process, self.store = process, store
        self.url = await_url(process)
        self.anonymous = BenchApi(self.url)
        self.operator = BenchApi(self.url, OPERATOR_TOKEN)

    def new_user(self):
        return BenchApi(self.url, self.anonymous.ok("POST", "/token")["token"])


@contextmanager
def bench_server(store, *banks, flags=("--allow-token-registration",), port=0, **variables):
    command = [BIN / "mat-bench", "serve", "--port", str(port), "--store-dir", store, *map(str, flags)]
    command += ["--question-bank-dir", *banks] if banks else []
    environment = clean_environment(HOME=store, MAT_BENCH_OPERATOR_TOKEN=OPERATOR_TOKEN, **variables)
    with running(command, environment, cwd=Path(store).parent) as process:
        yield BenchServer(process, store)


class ControlPlaneApi(Api):
    def __init__(self, url, token):
        super().__init__(url, Authorization=f"Bearer {token}")

    def launch(self, **request):
        return self.ok("POST", CAMPAIGNS, params={"start": True}, json=request)["campaign_id"]

    def campaign(self, campaign_id):
        return self.ok("GET", f"{CAMPAIGNS}/{campaign_id}")

    def settled(self, campaign_id):
        path = f"{CAMPAIGNS}/{campaign_id}/progress"
        live = {"starting", "active", "cancelling"}
        eventually(lambda: self.ok("GET", path, params={"wait": 5})["status"] not in live)
        return self.campaign(campaign_id)

    def statuses(self, campaign_id):
        return [attempt["status"] for attempt in self.campaign(campaign_id)["attempts"]]


class ControlPlane:
    def __init__(self, process, assay):
        self.process, self.assay = process, assay
        self.link = await_url(process)
        self.url = self.link.partition("/login")[0]
        self.api = ControlPlaneApi(self.url, assay("token", "create").stdout.strip())


class Assay:
    """`assay("list")` runs the command. Keyword arguments are environment variables."""

    def __init__(self, home, **variables):
        self.home = home
        self.variables = {"ASSAY_HOME": home, "HOME": home.parent, **variables}

    def __call__(self, *arguments, expect=0, **variables):
        command, environment = self._invocation(arguments, variables)
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=280)
        assert done.returncode == expect, f"exit {done.returncode}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def background(self, *arguments, **variables):
        return running(*self._invocation(arguments, variables), stderr=subprocess.PIPE)

    @contextmanager
    def serve(self, *arguments, **variables):
        invocation = self._invocation(["serve", "--port", 0, "--bench-port", 0, *arguments], variables)
        with running(*invocation) as process:
            yield ControlPlane(process, self)

    def _invocation(self, arguments, variables):
        return [BIN / "assay", *map(str, arguments)], clean_environment(**{**self.variables, **variables})

    def files_holding(self, text):
        def holds(path):
            # A running server's temporary files come and go.
            with suppress(FileNotFoundError):
                return path.is_file() and text.encode() in path.read_bytes()

        paths = (Path(folder, name) for folder, _, names in os.walk(self.home) for name in names)
        return list(filter(holds, paths))


def with_model(server, provider="openai"):
    return ["--model", f"{provider}/scripted", "--base-url", server.url(provider)]
