"""One `assay serve` with a judge and prices, for tests that do not stop it."""

import re
from contextlib import contextmanager

import psutil
import yaml

from tests.jury.scripts import says
from tests.support.banks import question, simple_bank, write_question
from tests.support.model_server import ModelServer
from tests.support.processes import CAMPAIGNS, Assay

JUDGE_KEY = "sk-judge-0123456789"
# A scripted reply of 10 and 5 tokens costs the agent $0.02, and the judge $0.20.
PRICES = {
    "openai/scripted": {"input": 1000, "output": 2000, "cache_read": 100},
    "openai/wise": {"input": 10_000, "output": 20_000},
}


def question_of(request):
    return re.search(r"Prompt of (\w+)", request.prompt)[1]


def names(count, prefix="q"):
    return [f"{prefix}{number}" for number in range(count)]


class Lab:
    def __init__(self, plane, judge):
        self.plane, self.api, self.assay, self.judge = plane, plane.api, plane.assay, judge

    def launch(self, model, question_ids, **request):
        return self.api.launch(
            question_ids=question_ids, **{"model_name": "openai/scripted", "base_url": model.url(), **request}
        )

    def run(self, model, question_ids, **request):
        return self.api.settled(self.launch(model, question_ids, **request))

    def go_on(self, campaign, action, **request):
        self.api.ok("POST", f"{CAMPAIGNS}/{campaign['campaign_id']}/{action}", json=request)
        return self.api.settled(campaign["campaign_id"])

    def refusal(self, model, question_ids=("q0",), **request):
        body = {"question_ids": question_ids, "model_name": "openai/scripted", "base_url": model.url(), **request}
        response = self.api.post(CAMPAIGNS, params={"start": True}, json=body)
        assert response.is_error
        return response.text

    def bench_url(self):
        """Of the local benchmark server, whose socket the control plane holds beside its own."""
        sockets = psutil.Process(self.plane.process.pid).net_connections()
        [port] = {one.laddr.port for one in sockets if one.status == "LISTEN"} - {self.api.base_url.port}
        return f"http://127.0.0.1:{port}/bench"

    def judge_by(self, script):
        self.judge.script = script
        self.judge.requests.clear()


@contextmanager
def open_lab(root):
    bank = simple_bank(root / "bank", 30)
    for name in names(12, "j"):
        write_question(bank, question(name, {"sound": ("llm_binary_judge", None)}))
    budgets = {name: (f"{name}_budget", {"value": {"max": 100}}) for name in ("turn", "token")}
    write_question(bank, question("budgets", budgets), private={"solution.py": "print(42)"})
    with ModelServer(says("pass")) as judge:
        wise = {"model": "openai/wise", "base_url": judge.url(), "api_key": JUDGE_KEY}
        settings = {"models": {"wise": wise}, "judges": ["wise"], "prices": PRICES, "workers": 1}
        (root / "home").mkdir()
        (root / "home" / "config.yaml").write_text(yaml.safe_dump(settings))
        with Assay(root / "home").serve("--bank", bank) as plane:
            yield Lab(plane, judge)
