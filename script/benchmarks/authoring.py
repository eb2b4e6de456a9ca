"""Times sessions, drafting, document batches and optimizing, at a usual size and at ten times that size.

A turn and a page should take the same time at both sizes, and the rest at most ten times as long.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from common import HERE, write_bank
from fpdf import FPDF

sys.path.append(str(HERE.parents[1]))
from tests.authoring.workshop import DRAFTS, reply_with, written
from tests.support.model_server import ModelServer, bash
from tests.support.processes import Assay

TURNS, PAGES, QUESTIONS = 10, 20, 20
PAGES_PER_QUESTION = 2
FILLER = "The melt was cast, rolled and annealed, and its grains were measured under a microscope. " * 30


def reply(request):
    if "session-question-invocation" in request.prompt:
        return reply_with(written())
    if '"also_tried"' in request.prompt:
        return json.dumps({"reason": "It guessed.", "instruction": "Be careful"})
    if '"already_written"' in request.prompt:
        asked = json.loads(request.prompt)
        facts = [line for line in asked["text"].splitlines() if line.startswith("Alloy ")][: asked["count"]]
        questions = [
            {"question": f"Where does alloy {fact.split()[1]} melt?", "answer": "900 K", "quote": fact}
            for fact in facts
        ]
        return json.dumps({"questions": questions})
    if request.prompt.startswith("Question"):
        return "42" if "Be careful" in json.dumps(request.messages[0]) else "41"
    return bash("seq 1000 1399") if request.messages[-1]["role"] == "user" else "The density is 2.71 g/cm^3."


def seconds(work, times: int = 1) -> float:
    """The median."""
    took = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        took.append(time.perf_counter() - began)
    return statistics.median(took)


def require(found, wanted) -> None:
    if found != wanted:
        sys.exit(f"Expected {wanted}, and got {found}")


def session(api, turns: int) -> dict[str, float]:
    """Each turn is a message, a command that prints 2 kB, and a reply."""
    path = f"/sessions/{api.ok('POST', '/api/sessions')['session_id']}"

    def turn():
        api.ok("POST", f"/api{path}/messages", json={"text": "Measure the next sample."})
        ended = api.ok("GET", f"/api{path}", params={"wait": 60})
        require((ended["status"], ended["error"]), ("idle", None))

    def draft():
        require(api.ok("POST", f"/api{path}{DRAFTS.removeprefix('/api')}")["status"], "ready_for_review")

    took = [seconds(turn) for _ in range(turns)]
    return {
        f"A turn, at the end of a session of {TURNS} turns": statistics.median(took[-5:]),
        "Opening its page": seconds(lambda: api.get(path).raise_for_status(), 5),
        "Drafting a question from it": seconds(draft, 3),
    }


def document(api, pages: int) -> dict[str, float]:
    pdf, count = FPDF(), pages // PAGES_PER_QUESTION
    pdf.set_font("helvetica", size=9)
    for number in range(pages):
        pdf.add_page()
        pdf.multi_cell(0, text=f"Alloy {number} melts at 900 K.\n{FILLER}")
    form = {"files": {"files": ("alloys.pdf", bytes(pdf.output()))}, "data": {"options": json.dumps({"count": count})}}

    def batch():
        path = f"/api/document-batches/{api.ok('POST', '/api/document-batches', **form)['id']}"
        ended = api.ok("GET", path, params={"wait": 60})
        require((ended["status"], len(ended["drafts"])), ("completed", count))

    return {f"{PAGES // PAGES_PER_QUESTION} drafts from a PDF of {PAGES} pages": seconds(batch)}


def optimization(assay: Assay, questions: int) -> dict[str, float]:
    ids = ",".join(f"w{number:05}" for number in range(questions))

    def optimize():
        require(assay.json("optimize", "--questions", ids, "--rounds", 1, "--max-cost", 5)["outcome"], "improved")

    return {f"`assay optimize`, one round on {QUESTIONS} questions": seconds(optimize)}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ModelServer(reply) as model:
        (assay := Assay(Path(scratch, "home"))).home.mkdir()
        settings = {
            "llm": {"model": "openai/scripted", "base_url": model.url()},
            "prices": {"openai/scripted": {"input": 1, "output": 1}},
        }
        (assay.home / "config.yaml").write_text(json.dumps(settings))
        with assay.serve("--bank", write_bank(Path(scratch, "bank"), 10 * QUESTIONS)) as plane:
            print("| Work | Seconds | At ten times the size | Ratio |\n|---|---|---|---|")
            jobs = (session, plane.api, TURNS), (document, plane.api, PAGES), (optimization, assay, QUESTIONS)
            for job, client, size in jobs:
                # The first run pays for starting workers and for late imports.
                _, usual, large = (job(client, size * scale) for scale in (1, 1, 10))
                for name, took in usual.items():
                    print(f"| {name} | {took:.3f} | {large[name]:.3f} | {large[name] / took:.1f} |", flush=True)


if __name__ == "__main__":
    main()
