"""What the agent gets right, and what the proposer says, depend on the instruction that each is given."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect

from control_plane.optimizing.split import split
from tests.documents.scripts import NOTES, author, serving, stranger
from tests.support.banks import question, write_question
from tests.support.browser import HOSTILE, PHONE, assert_accessible, assert_fits, assert_shown_as_text
from tests.support.model_server import ModelServer, Reply
from tests.support.processes import CAMPAIGNS, eventually
from tests.web.world import press

pytest_plugins = ["tests.support.browser"]
pytestmark = pytest.mark.slow

OPTIMIZATIONS = "/api/evaluations/optimizations"
IDS, EXPECTED = [f"item{number:02}" for number in range(20)], 731529
PARTS = split(IDS, 0)
PROPOSALS = {
    "overfit": ["Memorize"],
    "useless": ["Try harder"],
    "empty": [" "],
    "several": ["Half", "Most", "Most too"],
}
# By instruction, the questions that the agent fails. With any other, it fails them all.
FAILED = {
    "Be careful": [],
    "Memorize": PARTS["report"],
    "Half": PARTS["learn"][:4] + PARTS["select"][:3],
    "Most": PARTS["learn"][:1] + PARTS["select"][:1],
}


def is_proposal(request):
    return '"also_tried"' in request.prompt


def reply(request):
    if request.body["model"] != "agent":
        return author(request)
    if is_proposal(request):
        shown = json.loads(request.prompt)
        tried = [one["instruction"] for one in (*shown["also_tried"], shown["current"])]
        return json.dumps({"reason": HOSTILE, "instruction": PROPOSALS.get(tried[0], ["Be careful"])[len(tried) - 1]})
    failed = next((ids for words, ids in FAILED.items() if words in json.dumps(request.messages[0])), IDS)
    return "41" if any(one in request.prompt for one in failed) else str(EXPECTED)


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    folder = tmp_path_factory.mktemp("optimizing")
    checks = {f"is_{EXPECTED}": ("numerical_range", {"value": EXPECTED, "tolerance": 0})}
    for one in IDS:
        write_question(folder / "bank", question(one, checks))
    with ModelServer(reply) as model, serving(folder, model, "--bank", folder / "bank") as running:
        yield running


@pytest.fixture(autouse=True)
def requests(plane):
    plane.model.requests.clear()
    plane.model.checks.clear()
    return plane.model.requests


def start(plane, **fields):
    request = {"question_ids": IDS, "model_name": "agent", "max_cost_usd": 5, "max_parallelism": 4, "rounds": 1}
    return plane.api.post(OPTIMIZATIONS, json=request | fields)


def settled(plane, response):
    assert response.is_success, response.text
    path = f"{OPTIMIZATIONS}/{response.json()['id']}"
    eventually(lambda: plane.api.ok("GET", path, params={"wait": 10})["status"] != "running")
    return plane.api.ok("GET", path)


def resume(plane, job, **fields):
    return settled(plane, plane.api.post(f"{OPTIMIZATIONS}/{job['id']}/resume", json=fields))


def test_the_best_of_several_is_found_without_a_look_at_the_later_parts(plane, requests):
    flags = "--model", "agent", "--instruction", "several", "--questions", ",".join(IDS), "--max-cost", 5
    job = plane.assay.json("optimize", *flags)
    assert [one["gain"] for one in job["candidates"][1:]] == pytest.approx([3 / 6, 5 / 6, 5 / 6])
    assert (job["outcome"], job["selected"], job["instruction"]) == ("improved", 2, "Most")
    assert job["comparison"]["p_value"] == 2**-5 and sorted(job["comparison"]["gained"]) == PARTS["report"]
    told = json.dumps([one.body for one in requests if is_proposal(one)])
    assert sorted(set(re.findall(r"item\d\d", told))) == PARTS["learn"] and str(EXPECTED) not in told
    assert job["spent_usd"] == pytest.approx(0.015 * len(requests))
    assert len(plane.api.ok("GET", f"/api/evaluations/experiments/{job['experiment']}")["campaign_ids"]) == 9
    assert "is better than the original" in plane.assay("optimize", "--resume", job["id"]).stdout
    assert stranger(plane).get(f"{OPTIMIZATIONS}/{job['id']}").status_code == 404


def test_refusals_cost_nothing(plane, requests):
    before = plane.api.ok("GET", CAMPAIGNS)
    assert "at least 20 questions" in start(plane, question_ids=IDS[1:]).text
    assert "price of openai/unpriced" in start(plane, proposer="unpriced").text
    assert "Only the built-in agent" in start(plane, agent="noop", model_name=None).text
    assert (requests, plane.model.checks, plane.api.ok("GET", CAMPAIGNS)) == ([], [], before)


def test_the_cap_counts_the_proposer_and_a_higher_one_goes_on(plane, requests):
    job = settled(plane, start(plane, instruction="useless", max_cost_usd=0.13, max_parallelism=1))
    assert (job["status"], job["outcome"], len(requests)) == ("stopped", None, 9) and "cap" in job["error"]
    job = resume(plane, job, max_cost_usd=0.16)
    assert job["status"] == "stopped" and "cap of $0.16" in job["error"]
    assert job["spent_usd"] == pytest.approx(11 * 0.015)
    job = resume(plane, job, max_cost_usd=5)
    assert (job["outcome"], job["instruction"], job["comparison"], len(requests)) == ("unchanged", "useless", None, 21)


def test_a_fault_is_no_score_and_no_conclusion(plane, requests, monkeypatch):
    def faulty(request):
        return (
            Reply("Refused", status=400) if any(one in request.prompt for one in PARTS["learn"][:2]) else reply(request)
        )

    with monkeypatch.context() as patch:
        patch.setattr(plane.model, "script", faulty)
        job = settled(plane, start(plane, instruction="empty"))
    assert (job["status"], job["candidates"][0]["trials"]["learn"]["score"]) == ("stopped", None)
    assert not any(map(is_proposal, requests))
    job = resume(plane, job)
    assert (job["status"], job["outcome"]) == ("stopped", None) and "nothing usable" in job["error"]
    assert job["spent_usd"] == pytest.approx(9 * 0.015)


def test_both_in_a_browser(plane, new_page, tmp_path):
    def check(*schemes):
        assert_fits(page)
        for scheme in schemes:
            page.emulate_media(color_scheme=scheme)
            assert_accessible(page)

    page = new_page(reduced_motion="reduce", viewport=PHONE)
    page.goto(plane.link)
    page.goto(f"{plane.url}/documents")
    (notes := tmp_path / "notes.md").write_text(NOTES)
    page.locator("[type=file]").set_input_files(notes)
    press(page, "Check the files")
    expect(page.locator("#upload")).to_contain_text("1 to 2 model calls")
    check("light")
    press(page, "Write drafts")
    page.locator("[data-draft]").nth(1).check()
    press(page, "Write and try criteria")
    press(page, "Apply to 1 draft")
    expect(page.locator("#trial")).to_contain_text("Applied to 1 draft")
    page.wait_for_load_state()
    page.get_by_label("Tick all").check()
    press(page, "Approve and publish")
    expect(page.locator("#review")).to_contain_text("2 of 3 done")
    assert_shown_as_text(page)
    check("light", "dark")

    page.locator("[data-draft]").nth(2).check()
    page.locator("#review").get_by_role("button", name="Delete").click()
    page.locator("#confirm").get_by_role("button", name="Delete").click()
    expect(page.locator("#review")).to_contain_text("1 of 1 done")
    expect(page.locator("[data-draft]")).to_have_count(2)

    page.goto(f"{plane.url}/optimize")
    page.get_by_label("Questions, one id a line").fill("\n".join(IDS))
    for name, value in {"model_name": "agent", "max_cost_usd": "5", "rounds": "1"}.items():
        page.locator(f"[name={name}]").fill(value)
    check("dark")
    press(page, "Check and start")
    expect(page.locator("#conclusion")).to_contain_text("Candidate 1 is better")
    page.wait_for_load_state()
    assert_shown_as_text(page)
    check("dark", "light")


def test_a_kill_loses_no_campaign_and_a_gain_that_does_not_carry_over_is_not_claimed(plane, requests, monkeypatch):
    """The last, since it ends the server."""
    reached = threading.Event()

    def hang_in_the_report(request):
        if any(one in request.prompt for one in PARTS["report"]):
            reached.set()
            return Reply(delay=3600)
        return reply(request)

    with monkeypatch.context() as patch:
        patch.setattr(plane.model, "script", hang_in_the_report)
        job = start(
            plane, instruction="overfit", max_parallelism=1, banks=[str(plane.assay.home.parent / "bank")]
        ).json()
        assert reached.wait(120)
        cancelled = plane.api.ok("POST", f"{OPTIMIZATIONS}/{job['id']}/cancel")
        assert cancelled["status"] == "cancelled"
        assert plane.api.settled(cancelled["candidates"][0]["trials"]["report"]["campaign_id"])["status"] == "cancelled"
        reached.clear()
        plane.api.ok("POST", f"{OPTIMIZATIONS}/{job['id']}/resume")
        assert reached.wait(120)
        plane.process.kill()
        plane.process.wait()
    paid = len(requests)
    job = plane.assay.json("optimize", "--resume", job["id"])
    assert all(any(one in request.prompt for one in PARTS["report"]) for request in requests[paid:])
    assert job["candidates"][1]["gain"] == 1
    assert (job["outcome"], job["instruction"], job["comparison"]["difference"]) == ("inconclusive", "overfit", 0)
