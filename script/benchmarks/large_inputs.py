"""Large artifacts, structures and banks, each beside one a tenth the size, and how long other requests wait."""

import argparse
import json
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
import yaml
from common import BIN, PLAIN_PATH, server, write_bank

CAMPAIGNS = "/api/evaluations/campaigns"
ARTIFACT = "open('big.txt', 'w').write('0.123456789 9.87654\\n' * ({size} // 20 - 1) + 'converged\\n'); print('done')"
STRUCTURE = """
cells = {size} // 100
with open('big.xyz', 'w') as file:
    print(cells * 100, f'Lattice="25 0 0 0 25 0 0 0 {{2.5 * cells}}"', sep='\\n', file=file)
    for n in range(cells * 100):
        print('Cu', n % 10 * 2.5, n // 10 % 10 * 2.5, n // 100 * 2.5, file=file)
print('done')
"""
CHECKS = {
    "artifact": ("text_file_regex", {"filename": "big.txt", "pattern": "converged"}),
    "structure": (
        "struct_file_coordination",
        {"filename": "big.xyz", "center_element": "Cu", "expected": 6, "cutoff_A": 2.7},
    ),
}


def one_question(folder: Path, kind: str, solution: str) -> Path:
    file = write_bank(folder, 1) / "w00000" / "question.yaml"
    question = yaml.safe_load(file.read_text())
    question["scoring_checklist"][0]["verify"], value = CHECKS[kind]
    question["reference_answers"] = [{"key": "value", "value": value}]
    file.write_text(json.dumps(question))
    file.with_name("solution.py").write_text(solution)
    return folder


@contextmanager
def probing(urls: list[str]) -> Iterator[list[float]]:
    """The worst wait of a small request to each server."""
    worst, done = [0.0] * len(urls), threading.Event()

    def probe(index: int) -> None:
        with httpx2.Client(trust_env=False, timeout=120) as client:
            while not done.wait(0.02):
                worst[index] = max(worst[index], client.get(urls[index]).raise_for_status().elapsed.total_seconds())

    threads = [threading.Thread(target=probe, args=(index,)) for index in range(len(urls))]
    for thread in threads:
        thread.start()
    try:
        yield worst
    finally:
        done.set()
        for thread in threads:
            thread.join()


def solve_and_view(client: httpx2.Client, bank: Path, view: str) -> None:
    request = {"agent": "reference", "banks": [str(bank)], "all_questions": True}
    path = f"{CAMPAIGNS}/{client.post(f'{CAMPAIGNS}?start=true', json=request).json()['campaign_id']}"
    if client.get(f"{path}/progress?wait=60").json()["result_summary"]["passed"] != 1:
        sys.exit(f"{bank.name} did not pass: {client.get(path).text[-1500:]}")
    client.get(f"{path}/attempts/1/{view}").raise_for_status()


def start_and_cancel(client: httpx2.Client, bank: Path) -> None:
    request = {"agent": "noop", "banks": [str(bank)], "all_questions": True}
    path = f"{CAMPAIGNS}/{client.post(f'{CAMPAIGNS}?start=true', json=request).json()['campaign_id']}"
    client.post(f"{path}/cancel").raise_for_status()
    client.get(f"{path}/progress?wait=60")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench-port", default="18080")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        work: dict[str, tuple[int, Callable[[Path, int], Path], Callable[[httpx2.Client, Path], None]]] = {
            "bytes of artifact": (
                25 * 2**20,
                lambda bank, size: one_question(bank, "artifact", ARTIFACT.format(size=size)),
                lambda client, bank: solve_and_view(client, bank, "files/big.txt"),
            ),
            "atoms": (
                10_000,
                lambda bank, size: one_question(bank, "structure", STRUCTURE.format(size=size)),
                lambda client, bank: solve_and_view(client, bank, "structures/big.xyz"),
            ),
            "questions": (10_000, write_bank, start_and_cancel),
        }
        command = [BIN / "assay", "serve", "--port", "0", "--bench-port", options.bench_port]
        with (
            server(command, path="/login", env={"PATH": PLAIN_PATH, "HOME": folder}) as link,
            httpx2.Client(base_url=(url := link.partition("/login")[0]), trust_env=False, timeout=300) as client,
        ):
            client.get(link)
            print(f"{'input':<32}{'seconds':>8}   worst wait in ms: control plane, benchmark server")
            for unit, (large, write, use) in work.items():
                # Not timed: it starts the processes that are needed.
                use(client, write(root / f"first {unit}", large // 100))
                for size in (large // 10, large):
                    bank = write(root / f"{size} {unit}", size)
                    with probing([f"{url}/api/health", f"http://127.0.0.1:{options.bench_port}/bench/"]) as worst:
                        began = time.perf_counter()
                        use(client, bank)
                        took = time.perf_counter() - began
                    print(f"{f'{size:,} {unit}':<32}{took:>8.2f}   {1000 * worst[0]:.0f}, {1000 * worst[1]:.0f}")


if __name__ == "__main__":
    main()
