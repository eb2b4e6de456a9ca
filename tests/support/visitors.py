"""Someone at the benchmark server's own pages, as an HTTP client that keeps cookies."""

from itertools import count

from tests.support.processes import Api, BenchApi

OPEN = ("--allow-token-registration", "--allow-bank-management")
PASSWORD = "correct horse"

_numbers = count(1)


class Visitor(Api):
    def __init__(self, bench):
        number = next(_numbers)
        # The server believes a proxy on loopback, so each visitor is throttled under an address of its own.
        super().__init__(site_of(bench), **{"X-Forwarded-For": f"2001:db8::{number:x}"})
        self.bench, self.username = bench, f"user{number}"

    def register(self):
        self.ok("POST", "/api/auth/register", json={"username": self.username, "password": PASSWORD})
        return self

    def log_in(self, **credentials):
        return self.post("/api/auth/login", json=credentials)

    def with_token(self, token):
        self.ok("POST", "/api/auth/login", json={"token": token})
        return self

    def new_agent(self, name):
        return BenchApi(self.bench.url, self.ok("POST", "/api/tokens", json={"agent_name": name})["token"])


def site_of(bench):
    return bench.url.removesuffix("/bench")


def token_of(agent):
    return agent.headers["X-API-Token"]


def answer(agent, answers, model_name="a-model", **session):
    """Opens a run of the questions in `answers`, and waits for the grade of each."""
    session = agent.ok("POST", "/sessions", json={"model_name": model_name, **session})
    run = agent.ok("POST", "/runs", params={"session_id": session["session_id"]}, json={"question_ids": list(answers)})
    for question_id, text in answers.items():
        agent.finished_job(agent.submit(run, question_id, text))
    return run
