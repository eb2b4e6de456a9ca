"""A bank that a test edits, and the campaigns that it runs on it."""

from contextlib import contextmanager

from tests.jury.scripts import says
from tests.support.banks import question, write_question
from tests.support.model_server import ModelServer
from tests.support.processes import CAMPAIGNS

JUDGED = {"sound": ("llm_binary_judge", None)}


def near(value, tolerance=0):
    return {"value": ("numerical_range", {"value": value, "tolerance": tolerance})}


class Desk:
    def __init__(self, lab, bank):
        self.lab, self.api, self.bank = lab, lab.api, bank
        lab.judge_by(says("pass"))

    def write(self, question_id, checks, data=None, **fields):
        write_question(self.bank, question(question_id, checks, **fields), data)

    def run(self, answer="41", **request):
        """The agent's model is gone afterwards, so a regrade that called it would fail."""
        with ModelServer([answer]) as model:
            return self.lab.run(model, [], all_questions=True, banks=[str(self.bank)], **request)

    @contextmanager
    def judged_by(self, server):
        """In place of the lab's judge."""
        other = {"name": "other", "model": "openai/other", "base_url": server.url()}
        self.api.ok("POST", "/api/settings/models", json=other)
        self.api.ok("PUT", "/api/settings/judges", json={"judges": ["other"]})
        try:
            yield
        finally:
            self.api.ok("PUT", "/api/settings/judges", json={"judges": ["wise"]})

    @contextmanager
    def graded_at(self, url):
        self.api.ok("PUT", "/api/settings/benchmark", json={"server_url": url})
        try:
            yield
        finally:
            self.api.ok("PUT", "/api/settings/benchmark", json={})

    def regrade(self, campaign, **request):
        return self.lab.go_on(campaign, "regrade", **request)

    def preview(self, **params):
        return self.api.ok("GET", "/api/evaluations/regrade-preview", params=params)

    def override(self, campaign, criterion_id, passed, reason="I checked."):
        body = {"criterion_id": criterion_id, "passed": passed, "reason": reason}
        return self.api.post(f"{CAMPAIGNS}/{campaign['campaign_id']}/attempts/1/overrides", json=body)

    def clear(self):
        for campaign in self.api.ok("GET", CAMPAIGNS)["campaigns"]:
            self.api.ok("DELETE", f"{CAMPAIGNS}/{campaign['campaign_id']}")


def scores(campaign):
    return [attempt["score"] for attempt in campaign["attempts"]]
