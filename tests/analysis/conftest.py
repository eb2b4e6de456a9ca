import json
from types import SimpleNamespace

import pytest

from tests.support.banks import question, simple_bank, write_question
from tests.support.browser import HOSTILE
from tests.support.model_server import ModelServer, Reply, bash
from tests.support.processes import Assay

IDS = [f"q{number}" for number in range(10)]


def script():
    """A careless agent gets q0 to q7 wrong, and only q0 uses tools. Tries at `coin` pass and fail in turn."""
    tosses = []

    def reply(request):
        careless = "careless" in json.dumps(request.messages)
        name = request.prompt.partition("Prompt of ")[2].partition(":")[0]
        if name == "rejected":
            return Reply("Not this one.", status=400)
        if name == "coin":
            tosses.append(name)
            return f"It is {41 + len(tosses) % 2}."
        answer = 41 if careless and name < "q8" else 42
        if name == "q0" and request.turn < 2:
            return bash(["echo alike > same.txt", f"printf 'gap\\n{answer}\\n' > out.txt"][request.turn])
        return f"It is {answer}."

    return reply


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """A server with a `good` campaign and a `bad` one, which loses eight of the ten questions."""
    folder = tmp_path_factory.mktemp("analysis")
    assay, bank = Assay(folder / "home"), simple_bank(folder / "bank", len(IDS))
    for name in ("coin", "rejected", "edited"):
        write_question(bank, question(name))
    with ModelServer(script()) as model:
        assay.home.mkdir()
        config = {
            "models": {"scripted": {"model": "openai/scripted", "base_url": model.url()}},
            "prices": {"openai/scripted": {"input": 1000, "output": 2000}},
            "workers": 1,
        }
        (assay.home / "config.yaml").write_text(json.dumps(config))
        with assay.serve("--bank", bank) as plane:

            def run(ids, **fields):
                request = {"question_ids": ids, "model_name": "scripted", "max_parallelism": 4} | fields
                return plane.api.settled(plane.api.launch(**request))["campaign_id"]

            yield SimpleNamespace(
                **vars(plane),
                bank=bank,
                model=model,
                run=run,
                ids=IDS,
                good=run(IDS, label="Before"),
                bad=run(IDS, label=HOSTILE, instruction=f"Be careless. | {HOSTILE}"),
                flaky=run(["coin"], repeats=4, label="Tosses"),
                holed=run(["rejected", "q9"], label="Holed"),
            )
