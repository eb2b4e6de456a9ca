"""Workload W with an `adk:DIR` agent: forked from a warm Python, and in a fresh Python process per attempt."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from common import BIN, PLAIN_PATH, instant_model, measure, write_bank
from throughput import require_all_right

AGENT = '''\
import subprocess

from google.adk.agents import LlmAgent


def bash(command: str) -> str:
    """Runs a shell command."""
    return subprocess.run(["bash", "-c", command], capture_output=True, text=True).stdout


root_agent = LlmAgent(name="worker", instruction="Solve the task.", tools=[bash])
'''


def rate(name: str, scratch: Path, url: str, questions: int, parallel: int, *flags: str) -> float:
    """Attempts per second over the whole command, start-up included."""
    (scratch / "worker").mkdir(parents=True)
    (scratch / "worker/agent.py").write_text(AGENT)
    command = [BIN / "assay", "run", "--bank", write_bank(scratch / "bank", questions), "--json", *flags]
    command += ["--agent", f"adk:{scratch}/worker", "--model", "openai/instant", "--base-url", url]
    environment = {"HOME": str(scratch), "PATH": PLAIN_PATH, "ASSAY_MAX_CONCURRENCY": str(parallel)}
    run = measure([*command, "--parallel", str(parallel)], env=environment, stderr=subprocess.DEVNULL)
    require_all_right(name, json.loads(run.output)["result_summary"]["passed"], questions)
    print(
        f"{name}: {questions} attempts in {run.wall_seconds:.1f} s, {questions / run.wall_seconds:.2f} a second, "
        f"{1000 * run.cpu_seconds / questions:.0f} ms of CPU each, {run.peak_megabytes:.0f} MB at the peak",
        flush=True,
    )
    return questions / run.wall_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=1000)
    parser.add_argument("--parallel", type=int, default=32)
    # Enough that Assay's own start is a small part of the time.
    parser.add_argument("--fresh-questions", type=int, default=60)
    parser.add_argument("--fresh-parallel", type=int, default=4)
    options = parser.parse_args()
    with instant_model() as url, tempfile.TemporaryDirectory() as scratch:
        forked = rate("Forked", Path(scratch, "forked"), url, options.questions, options.parallel)
        # An agent with an environment of its own gets a new process. Here that environment is Assay's.
        size = options.fresh_questions, options.fresh_parallel
        fresh = rate("Fresh", Path(scratch, "fresh"), url, *size, "--agent-python", sys.prefix)
    print(f"Forked / fresh: {forked / fresh:.1f}")


if __name__ == "__main__":
    main()
