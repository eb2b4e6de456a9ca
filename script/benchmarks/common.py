"""What the benchmarks share: banks to run, and a command measured over its whole process tree."""

import ctypes
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import yaml

HERE = Path(__file__).parent
BIN = Path(sys.executable).parent
PLAIN_PATH = "/usr/local/bin:/usr/bin:/bin"
_PR_SET_CHILD_SUBREAPER = 36


def prompt(number: int) -> str:
    return f"Question {number}: write 42 to out.txt, read it back and say what it holds."


def write_bank(folder: Path, count: int) -> Path:
    domains = ["battery", "catalysis", "polymer", "alloy", "semiconductor", "agnostic"]
    for number in range(count):
        question = {
            "id": f"w{number:05}",
            "task_type": "simulation",
            "capabilities": ["tool_utilization"],
            "domain": domains[number % len(domains)],
            "intent": f"Write and read file number {number}",
            "tags": [f"group{number % 40}", f"batch{number % 7}"],
            "human_prompt_seed": prompt(number),
            "reference_answers": [{"key": "value", "value": 42, "tolerance": 0}],
            "scoring_checklist": [{"id": "value", "criterion": "Says 42", "verify": "numerical_range", "weight": 1}],
        }
        (folder / question["id"]).mkdir(parents=True)
        (folder / question["id"] / "question.yaml").write_text(yaml.dump(question, Dumper=yaml.CSafeDumper))
    return folder


@contextmanager
def server(command: list, path: str = "", **options) -> Iterator[str]:
    """Runs a server, and gives the first URL that it prints with `path` in it."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            words = (word for line in process.stdout for word in line.split())
            yield next(word for word in words if word.startswith("http://") and path in word)
        finally:
            process.terminate()


def instant_model(*flags: str):
    return server([sys.executable, HERE / "instant_model.py", *flags])


@dataclass
class Measured:
    wall_seconds: float
    cpu_seconds: float
    # Proportional set size, which counts a page that several processes share once.
    peak_megabytes: float
    output: str


def measure(command: list, **options) -> Measured:
    # Orphans become our children, so that their CPU time is counted too. A sandbox's first process is one.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    before, peak, began = _children_cpu(), 0, time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(command, stdout=output, stdin=subprocess.DEVNULL, **options)
        tree, next_sample = psutil.Process(process.pid), began
        while (ended := os.waitpid(-1, os.WNOHANG))[0] != process.pid:
            if time.perf_counter() >= next_sample:
                peak = max(peak, _memory(tree))
                # Reading the memory of many processes takes CPU from them, so a long run is sampled less often.
                next_sample = time.perf_counter() + min(3, 0.5 + (time.perf_counter() - began) / 3)
            if not ended[0]:
                time.sleep(0.02)
        wall = time.perf_counter() - began
        if code := os.waitstatus_to_exitcode(ended[1]):
            sys.exit(f"{command[0]} ended with code {code}")
        output.seek(0)
        return Measured(wall, _children_cpu() - before, peak / 1e6, output.read())


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _memory(root: psutil.Process) -> int:
    total = 0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total
