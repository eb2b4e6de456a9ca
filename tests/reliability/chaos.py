"""A campaign under seeded SIGKILLs and a failing model. test_chaos.py runs it small, script/benchmarks/chaos.py large.

The seed fixes the order of the kills, their delays and which model calls fail. Where a kill lands is up to the machine.
"""

import random
import re
import sqlite3
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress

import psutil

from tests.support.banks import question, write_question
from tests.support.model_server import ModelServer, Reply, bash
from tests.support.processes import Assay, alive, await_url, eventually

PARALLEL = 8
TOKENS_PER_REPLY = 15
MODULES = {"worker": "control_plane.executors.worker", "benchmark server": "bench_server"}
VICTIMS = ["control plane", *MODULES]
FAULTS = [Reply(status=500), Reply(status=503), Reply(status=429, headers={"Retry-After": "0.1"}), Reply(drop=True)]


class FlakyModel:
    """Adds a line to a ledger, copies the input and answers with it. One call in five fails."""

    def __init__(self, seed, last_question):
        self.calls, self.replies, self.failures = Counter(), Counter(), 0
        # The last question waits for this, so that every kill meets a running campaign.
        self.kills_done = threading.Event()
        self._seed, self._last_question, self._lock = seed, last_question, threading.Lock()

    def __call__(self, request):
        name = re.search(r"Prompt of (\w+)", request.prompt)[1]
        if name == self._last_question:
            self.kills_done.wait()
        with self._lock:
            self.calls[name] += 1
            dice = random.Random(f"{self._seed} {name} {self.calls[name]}")
            if dice.random() < 0.2:
                self.failures += 1
                return dice.choice(FAULTS)
            self.replies[name, request.turn] += 1
        if not request.turn:
            return bash("echo ran >> ledger; sleep 0.05")
        result = request.tool_results[-1].strip()
        return result if result.isdigit() else bash("cp inputs/value.txt out.txt; cat out.txt")


class Stack:
    """`assay serve` on one home, and every process that it was ever seen to have."""

    def __init__(self, root, exits):
        self.assay = Assay(root / "home", ASSAY_MAX_CONCURRENCY=PARALLEL)
        self.root, self.seen, self._exits = root, set(), exits

    def start(self):
        plane = self._exits.enter_context(self.assay.serve())
        self.process = plane.process
        return plane.api

    def kill(self, victim, dice):
        family = self.family()
        if victim == "control plane":
            self.process.kill()
            self.process.wait()
            self.process = self._exits.enter_context(self.assay.background("serve", "--port", 0, "--bench-port", 0))
            await_url(self.process)
        else:
            target = dice.choice(eventually(lambda: self._children(MODULES[victim])))
            target.kill()
            eventually(lambda: not alive(target))
        self.seen |= family

    def family(self):
        return set(psutil.Process(self.process.pid).children(recursive=True))

    def _children(self, module):
        with suppress(psutil.Error):
            return [child for child in psutil.Process(self.process.pid).children() if module in child.cmdline()]

    def left_over(self):
        """A sandbox that started after the last look at the family names the home in its command line."""
        named = {one for one in psutil.process_iter(["cmdline"]) if str(self.assay.home) in str(one.info["cmdline"])}
        return [one for one in self.seen | named if alive(one)]

    def sql(self, statement, database="evaluations.db"):
        with closing(sqlite3.connect(f"file:{self.assay.home / database}?mode=ro", uri=True, timeout=30)) as db:
            return db.execute(statement).fetchall()

    def running(self):
        [(status, error)] = self.sql("SELECT status, error FROM campaigns")
        assert status in {"active", "completed"}, f"the campaign is {status}: {error}"
        return status == "active"

    def worked(self):
        return [name for (name,) in self.sql("SELECT question_id FROM attempts WHERE work IS NOT NULL")]


def write_bank(folder, values):
    for name, value in values.items():
        checks = {
            "answer": ("numerical_range", {"value": value, "tolerance": 0}),
            "file": ("text_file_regex", {"value": {"filename": "out.txt", "pattern": f"^{value}$"}}),
        }
        write_question(folder, question(name, checks), data={"value.txt": str(value)})
    return folder


def run_chaos(root, attempts, kills, seed):
    """Asserts that nothing was lost, doubled or left behind, and returns the figures."""
    dice, began = random.Random(seed), time.monotonic()
    # Each question has its own answer, so a grade that went to the wrong attempt would show.
    values = {f"c{number:05}": 1000 + 7 * number for number in range(attempts)}
    bank = write_bank(root / "bank", values)
    victims = [VICTIMS[number % len(VICTIMS)] for number in range(kills)]
    dice.shuffle(victims)
    model, calls_when_finished = FlakyModel(seed, max(values)), {}

    with ModelServer(model) as server, ExitStack() as exits:
        exits.callback(model.kills_done.set)
        stack = Stack(root, exits)
        request = {"model_name": "openai/scripted", "base_url": server.url(), "timeout_seconds": 3600}
        stack.start().launch(banks=[str(bank)], question_ids=list(values), max_parallelism=PARALLEL, **request)
        for number, victim in enumerate(victims, 1):
            due = number * (attempts - PARALLEL) // (kills + 1)
            eventually(lambda due=due: stack.running() and len(stack.worked()) >= due, 200)
            time.sleep(dice.uniform(0, 0.2))
            for name in stack.worked():
                calls_when_finished.setdefault(name, model.calls[name])
            stack.kill(victim, dice)
        model.kills_done.set()
        eventually(lambda: not stack.running(), 200)
        [listed] = stack.assay.json("list")["campaigns"]
        campaign = stack.assay.json("show", listed["campaign_id"])
        stack.seen |= stack.family()
    eventually(lambda: not stack.left_over())

    done = campaign["attempts"]
    right = [one for one in done if one["score"] == 1 and one["answer"] == str(values[one["question_id"]])]
    assert len(done) == len(right) == attempts
    submissions = stack.sql("SELECT question_id, job_id, status FROM submissions", "bench/bench.db")
    assert sorted(submissions) == sorted((one["question_id"], one["grading_job_id"], "completed") for one in done)
    run_again = [name for name, calls in calls_when_finished.items() if model.calls[name] != calls]
    assert calls_when_finished and not run_again, run_again
    replayed = [path for path in stack.assay.home.glob("evaluations/*/*/workspace/ledger") if len(path.read_text()) > 4]
    assert not replayed, replayed
    # Every step is counted once. Only a reply that was on its way at a kill is asked for a second time.
    assert campaign["result_summary"]["usage"]["total_tokens"] == TOKENS_PER_REPLY * len(model.replies)
    repeated = model.replies.total() - len(model.replies)
    assert repeated <= PARALLEL * (kills - victims.count("benchmark server"))
    return {
        "attempts": len(done),
        "right grades": len(right),
        "submissions at the benchmark server": len(submissions),
        **{f"kills of the {victim}": victims.count(victim) for victim in VICTIMS},
        "model calls": model.calls.total(),
        "model calls that failed": model.failures,
        "replies lost in a kill and asked for again": repeated,
        "attempts resumed from a step": campaign["result_summary"]["resumed"],
        "finished attempts run again": len(run_again),
        "commands replayed": len(replayed),
        "processes left": len(stack.left_over()),
        "seconds": round(time.monotonic() - began),
    }
