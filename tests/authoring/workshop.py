"""A running Assay whose scripted model is both the agent and the writer of questions."""

import json
from contextlib import contextmanager
from uuid import uuid4

from tests.support.model_server import ModelServer, bash
from tests.support.processes import Assay
from tests.web.world import KEY, World

DRAFTS = "/api/evaluation-question-drafts"
SAMPLE = b"mass_g,volume_cm3\n5.42,2.0\n"
ANSWER = "The density is 2.71 g/cm^3."


def written(question_id=None, tolerance=0.02, **fields):
    """A question in the form that a generator is asked for."""
    return {
        "id": question_id or f"density_{uuid4().hex[:6]}",
        "task_type": "material_characterization",
        "capabilities": ["data_handling"],
        "domain": "alloy",
        "intent": "Density from mass and volume.",
        "human_prompt_seed": "State the density of the sample in inputs/sample.csv.",
        "reference_answers": [{"key": "density", "value_json": "2.71", "unit": "g/cm^3", "tolerance": tolerance}],
        "scoring_checklist": [{"id": "density", "criterion": "It is right.", "verify": "quantity", "weight": 1}],
        **fields,
    }


def reply_with(question):
    return json.dumps({"questions": [question]})


class Workshop(World):
    def __init__(self, folder):
        self.assay, self.exports = Assay(folder / "home"), folder / "exports"
        self.model = ModelServer(self._reply)
        # What the writer says next, in order.
        self.replies = []

    @contextmanager
    def running(self):
        with self.model:
            self.assay.home.mkdir()
            config = {
                "llm": {"model": "openai/scripted", "base_url": self.model.url(), "api_key": KEY},
                "prices": {"openai/scripted": {"input": 1000, "output": 2000}},
                "benchmark": {"question_bank_root": str(self.exports)},
                "models": {
                    name: {"model": f"{name}/scripted", "base_url": self.model.url(name), "api_key": KEY}
                    for name in ("anthropic", "gemini")
                },
                "judges": ["openai/scripted"],
                "workers": 1,
            }
            (self.assay.home / "config.yaml").write_text(json.dumps(config))
            (self.assay.home / "bench" / "question_banks" / "user-owner").mkdir(parents=True)
            extractor = {"MKB_EXTRACTION_MODEL": "openai/extractor", "MKB_LLM_API_KEY": "the-extractors-key"}
            with self.assay.serve(**extractor, MKB_LLM_API_BASE=self.model.url()) as plane:
                self.url, self.link, self.admin = plane.url, plane.link, plane.api
                self.work = self.worked_session(self.author)
                yield self

    def _reply(self, request):
        if "session-question-invocation" in request.prompt:
            return self.replies.pop(0)
        if "Context:" in request.prompt:
            unfaithful = "Every factual claim" in request.prompt and "on the Moon" in request.prompt
            irrelevant = "unrelated material" in request.prompt and "buy our socks" in request.prompt
            return json.dumps({"verdict": "fail" if unfaithful or irrelevant else "pass", "reason": "Read."})
        if not request.body.get("tools"):
            return json.dumps({"verdict": "pass" if ANSWER in request.prompt else "fail", "reason": "Compared."})
        return ANSWER if request.turn else bash("awk -F, 'NR==2 {print $1/$2}' inputs/sample.csv | tee out.txt")

    def worked_session(self, client):
        session_id = client.ok("POST", "/api/sessions")["session_id"]
        files = [("file", ("sample.csv", SAMPLE)), ("file", ("login.txt", KEY))]
        client.ok("POST", f"/api/sessions/{session_id}/files", files=files)
        self.say(client, session_id, "Find the density. My MP_API_KEY=abcDEF123456 is not needed.")
        return session_id

    def generate(self, *replies, client=None, session=None, **request):
        self.replies[:] = replies
        path = f"/api/sessions/{session or self.work}/evaluation-question-drafts"
        return (client or self.author).post(path, json=request)

    def draft(self, question=None, **options):
        """The draft's route, and the draft."""
        response = self.generate(reply_with(question or written()), **options)
        assert response.status_code == 201, response.text
        return f"{DRAFTS}/{response.json()['draft_id']}", response.json()
