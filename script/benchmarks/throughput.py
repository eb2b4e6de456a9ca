"""Workload W through `assay run` and through `inspect eval`, in turn. See docs/performance.md."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from common import BIN, HERE, PLAIN_PATH, Measured, instant_model, measure, prompt, write_bank


def run_assay(scratch: Path, url: str, questions: int, parallel: int) -> Measured:
    command = [BIN / "assay", "run", "--bank", write_bank(scratch / "bank", questions), "--json"]
    command += ["--model", "openai/instant", "--base-url", url, "--parallel", str(parallel), "--max-turns", "1000"]
    environment = {"HOME": str(scratch), "PATH": PLAIN_PATH, "ASSAY_MAX_CONCURRENCY": str(parallel)}
    measured = measure(command, env=environment, stderr=subprocess.DEVNULL)
    require_all_right("Assay", json.loads(measured.output)["result_summary"]["passed"], questions)
    return measured


def run_inspect(scratch: Path, url: str, questions: int, parallel: int, inspect: Path) -> Measured:
    samples = scratch / "samples.jsonl"
    samples.write_text("".join(json.dumps({"input": prompt(n), "target": "42"}) + "\n" for n in range(questions)))
    shutil.copy(HERE / "inspect_task.py", scratch)
    command = [inspect, "eval", "inspect_task.py", "-T", f"samples={samples}", "--display", "none"]
    command += ["--model", "openai-api/instant/instant", "--model-base-url", url]
    command += [f"--max-{limit}={parallel}" for limit in ("connections", "samples", "subprocesses")]
    # Its tool is a login shell, which a real home's profile would slow down.
    (scratch / "home").mkdir()
    environment = {"HOME": str(scratch / "home"), "PATH": PLAIN_PATH, "INSTANT_API_KEY": "none"}
    measured = measure(command, env=environment, cwd=scratch)

    [log] = (scratch / "logs").iterdir()
    header = subprocess.check_output([inspect, "log", "dump", "--header-only", log], env=environment)
    results = json.loads(header)["results"]
    accuracy = results["scores"][0]["metrics"]["accuracy"]["value"]
    require_all_right("Inspect", round(accuracy * results["completed_samples"]), questions)
    return measured


def require_all_right(harness: str, right: int, questions: int) -> None:
    if right != questions:
        sys.exit(f"{harness} got {right} of {questions} right, so its time means nothing.")


def report(runs: dict[str, list[Measured]], questions: int) -> None:
    print(f"\n{'median':<10}{'wall s':>10}{'attempts/s':>12}{'CPU ms each':>13}{'peak MB':>10}")
    medians = {}
    for name, measured in runs.items():
        wall, cpu, memory = medians[name] = [
            median(getattr(run, field) for run in measured)
            for field in ("wall_seconds", "cpu_seconds", "peak_megabytes")
        ]
        print(f"{name:<10}{wall:>10.2f}{questions / wall:>12.1f}{1000 * cpu / questions:>13.1f}{memory:>10.0f}")
    if "Inspect" in medians:
        wall, cpu, memory = (theirs / ours for theirs, ours in zip(medians["Inspect"], medians["Assay"], strict=True))
        print(f"Inspect / Assay: wall time {wall:.2f}, CPU time {cpu:.2f}, peak memory {memory:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inspect", type=Path, help="the peer's command; without it, Assay runs alone")
    parser.add_argument("--questions", type=int, default=1000)
    parser.add_argument("--parallel", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--turns", type=int, default=3, help="each beyond three has 10 kB of tool output")
    options = parser.parse_args()

    harnesses = {"Assay": run_assay}
    if options.inspect:
        version = subprocess.check_output([options.inspect, "--version"], text=True).strip()
        print(f"Inspect AI {version}")
        harnesses["Inspect"] = lambda *arguments: run_inspect(*arguments, options.inspect.absolute())
    runs = {name: [] for name in harnesses}
    # Removed only at the end, since deleting thousands of folders slows whatever runs next.
    with instant_model(f"--turns={options.turns}") as url, tempfile.TemporaryDirectory() as scratch:
        for _ in range(options.rounds):
            for name, run in harnesses.items():
                runs[name].append(run(Path(tempfile.mkdtemp(dir=scratch)), url, options.questions, options.parallel))
                print(f"{name}: {runs[name][-1].wall_seconds:.1f} s", flush=True)
    report(runs, options.questions)


if __name__ == "__main__":
    main()
