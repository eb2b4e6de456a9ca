import json
import threading

import pytest

from tests.documents.scripts import GAP, NOTES, author, pdf, serving, stranger
from tests.support.model_server import ModelServer, Reply
from tests.support.processes import eventually

pytestmark = pytest.mark.slow

BATCHES = "/api/document-batches"


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ModelServer(author) as model, serving(tmp_path_factory.mktemp("documents"), model) as running:
        yield running


def upload(plane, files=None, route=BATCHES, **options):
    parts = [("files", one) for one in (files or {"notes.md": NOTES}).items()]
    options = json.dumps({"model_name": "writer", "count": 4, **options})
    return plane.api.post(route, data={"options": options}, files=parts)


def settled(plane, response):
    assert response.is_success, response.text
    path = f"{BATCHES}/{response.json()['id']}"
    eventually(lambda: plane.api.ok("GET", path, params={"wait": 10})["status"] != "running")
    return path, plane.api.ok("GET", path)


def test_from_a_document_to_published_questions(plane):
    files, calls = {"notes.md": f"{NOTES}MP_API_KEY=abcDEF123456"}, len(plane.model.requests)
    plan = upload(plane, files, f"{BATCHES}/plan").json()
    assert (plan["calls"], plan["max_calls"], plan["max_cost_usd"], len(plane.model.requests)) == (1, 2, 5, calls)
    path, batch = settled(plane, upload(plane, files, guidance="Skip sk-abcDEF123456abcDEF123456"))
    gap, why, melting = batch["drafts"]
    sent = [json.dumps(request.body) for request in plane.model.requests[calls:]]
    source = plane.api.get(f"/api/evaluation-question-drafts/{gap['draft_id']}/data-files/source.txt").text
    assert len(sent) == 2 and GAP in source and "abcDEF" not in "".join([*sent, source])
    assert (gap["quote"], gap["place"], gap["answer"], gap["status"]) == (GAP, "line 3", "1.12 eV", "ready_for_review")
    assert [one["reason"] for one in batch["rejected"]] == ["Its quote is not in the source."]
    assert batch["notes"] == [*plan["notes"], "Only 3 of 4 questions could be used."]
    assert batch["spent"]["cost_usd"] == pytest.approx(0.03)

    seen = {one["draft_id"]: one["content_hash"] for one in batch["drafts"]} | {why["draft_id"]: "stale"}
    review = plane.api.ok("POST", f"{path}/review", json={"action": "publish", "drafts": seen})
    assert review["done"] == [gap["draft_id"]]
    assert "changed" in review["refused"][why["draft_id"]]
    assert "does not state" in review["refused"][melting["draft_id"]]
    listed = plane.api.ok("GET", "/api/evaluations/catalog", params={"tags": "model-written"})["questions"]
    assert [one["id"] for one in listed] == [gap["question_id"]]

    other = stranger(plane)
    assert other.ok("GET", BATCHES) == {"batches": []}
    assert other.post(f"{path}/review", json={"action": "delete", "drafts": seen}).status_code == 404


def test_one_unreadable_file_refuses_all_before_any_call(plane):
    calls = len(plane.model.requests)
    refusal = upload(plane, {"notes.md": NOTES, "scan.pdf": pdf("")})
    assert refusal.status_code == 422 and "scan.pdf" in refusal.text
    assert len(plane.model.requests) == calls


def test_a_malformed_reply_is_an_error_with_its_cost(plane):
    _, batch = settled(plane, upload(plane, guidance="babble"))
    assert (batch["status"], batch["drafts"]) == ("stopped", [])
    assert "is not JSON" in batch["notes"][0] and batch["spent"]["cost_usd"] == pytest.approx(0.03)


def test_a_cap_stops_the_writer_and_the_judges_and_needs_a_price(plane):
    path, batch = settled(plane, upload(plane, max_cost_usd=0.01))
    assert (batch["status"], len(batch["drafts"]), batch["spent"]["cost_usd"]) == ("stopped", 3, pytest.approx(0.015))
    request = {"model_name": "writer", "max_cost_usd": 0.02, "draft_ids": [batch["drafts"][1]["draft_id"]]}
    _, batch = settled(plane, plane.api.post(f"{path}/criteria", json=request))
    assert "cap of $0.02" in batch["error"] and batch["spent"]["cost_usd"] == pytest.approx(0.045)
    assert "price of openai/unpriced" in upload(plane, model_name="unpriced", max_cost_usd=1).text
    assert upload(plane, route=f"{BATCHES}/plan", model_name="unpriced").json()["max_cost_usd"] is None


def test_there_is_a_cap_by_default(plane, monkeypatch):
    monkeypatch.setattr(plane.model, "script", [Reply("{}", prompt_tokens=5000)])
    _, batch = settled(plane, upload(plane))
    assert "cap of $5 is reached" in batch["error"] and batch["spent"]["usage"]["prompt_tokens"] == 5000


def test_cancelling_keeps_the_drafts_and_their_cost(plane, monkeypatch):
    reached = threading.Event()

    def hang_in_the_refill(request):
        if not json.loads(request.prompt)["already_written"]:
            return author(request)
        reached.set()
        return Reply(delay=3600)

    monkeypatch.setattr(plane.model, "script", hang_in_the_refill)
    path = f"{BATCHES}/{upload(plane).json()['id']}"
    eventually(reached.is_set)
    batch = plane.api.ok("POST", f"{path}/cancel")
    assert (batch["status"], len(batch["drafts"]), batch["spent"]["cost_usd"]) == ("cancelled", 3, pytest.approx(0.015))
    assert plane.api.ok("GET", path) == batch


@pytest.mark.parametrize(
    ("guidance", "verdict"), [("", "sound"), ("stubborn", "flawed"), ("unjudgeable", "incomplete")]
)
def test_criteria_are_tried_on_wrong_answers(plane, guidance, verdict):
    path, batch = settled(plane, upload(plane))
    why, calls = batch["drafts"][1], len(plane.model.requests)
    request = {"model_name": "writer", "guidance": guidance, "draft_ids": [why["draft_id"]]}
    _, after = settled(plane, plane.api.post(f"{path}/criteria", json=request))
    assert after["error"] is None and after["criteria"]["verdict"] == verdict
    assert after["spent"]["cost_usd"] == pytest.approx(0.015 * (2 + len(plane.model.requests) - calls))
    assert plane.api.post(f"{path}/criteria/apply").status_code == (200 if verdict == "sound" else 409)
    now = plane.api.ok("GET", path)["drafts"][1]
    assert (now["content_hash"] != why["content_hash"]) == (verdict == "sound")
    assert (now["status"], now["answer"]) == ("ready_for_review", why["answer"])
