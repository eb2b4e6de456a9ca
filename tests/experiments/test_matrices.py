"""Matrices against a running Assay. The strong model is always right, and the others only when told to be careful."""

import json
import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.banks import question, simple_bank, write_question
from tests.support.browser import HOSTILE, PHONE, assert_accessible, assert_fits, assert_shown_as_text
from tests.support.model_server import ModelServer, Reply
from tests.support.processes import CAMPAIGNS, Api, Assay

pytest_plugins = ["tests.support.browser"]
pytestmark = pytest.mark.slow

EXPERIMENTS, SETS = "/api/evaluations/experiments", "/api/evaluations/question-sets"
IDS = [f"q{number}" for number in range(10)]


def reply(request):
    return "42" if request.body["model"] == "strong" or "Be careful" in json.dumps(request.messages) else "41"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiments")
    assay, bank = Assay(folder / "home"), simple_bank(folder / "bank", 10)
    with ModelServer(reply) as model, ModelServer(reply, check_reply=Reply("Bad key", status=401)) as refusing:
        urls = dict.fromkeys(("strong", "weak", "unpriced"), model.url()) | {"refused": refusing.url()}
        models = {name: {"model": f"openai/{name}", "base_url": url} for name, url in urls.items()}
        prices = {"openai/strong": {"input": 100, "output": 100}, "openai/weak": {"input": 10, "output": 10}}
        assay.home.mkdir()
        (assay.home / "config.yaml").write_text(json.dumps({"models": models, "prices": prices, "workers": 1}))
        with assay.serve("--bank", bank) as plane:
            yield SimpleNamespace(assay=assay, model=model, plane=plane, api=plane.api, folder=folder)


@pytest.fixture(scope="module")
def first(lab):
    flags = ["--model=strong", "--model=weak", "--model=unpriced", "--agent=adk", "--agent=noop"]
    return lab.assay.json("experiment", "run", "First try?", *flags, "--questions", ",".join(IDS))


def test_the_ranking_frontier_and_grid(lab, first):
    variants = {one["name"].removeprefix("adk · "): one for one in first["variants"]}
    assert {name: one["rank"] for name, one in variants.items()} == {"strong": 1, "weak": 2, "unpriced": 2, "noop": 2}
    assert (first["pairs"][0]["p_value"], first["pairs"][0]["adjusted_p_value"]) == pytest.approx((2**-9, 6 * 2**-9))
    assert first["frontier"] == [variants[name]["campaign_id"] for name in ("weak", "strong")]
    assert variants["unpriced"]["cost_per_attempt_usd"] is None
    assert [row["scores"] for row in first["grid"]] == [[1, 0, 0, 0]] * 10


@pytest.mark.parametrize("models", [["refused", "strong", "weak"], ["strong", "weak", "refused"]])
def test_one_refused_variant_stops_them_all(lab, models):
    before = lab.api.ok("GET", CAMPAIGNS), len(lab.model.requests)
    refusal = lab.api.post(EXPERIMENTS, json={"experiment": "no", "question_ids": IDS, "models": models})
    assert refusal.is_error and refusal.json()["detail"].startswith("Variant refused: ")
    assert (lab.api.ok("GET", CAMPAIGNS), len(lab.model.requests)) == before


def test_an_edit_during_the_checks_reaches_no_variant(lab, monkeypatch):
    bank, answer = simple_bank(lab.folder / "edited"), lab.model.reply_to

    def edit_and_answer(request):
        write_question(bank, question("q0", human_prompt_seed="Edited"))
        return answer(request)

    monkeypatch.setattr(lab.model, "reply_to", edit_and_answer)
    matrix = {"experiment": "frozen", "banks": [str(bank)], "all_questions": True, "models": ["strong", "weak"]}
    for campaign_id in lab.api.ok("POST", EXPERIMENTS, json=matrix)["campaign_ids"]:
        assert "six times seven" in lab.api.settled(campaign_id)["attempts"][0]["task_payload"]["prompt"]


def test_any_campaign_can_be_filed_and_only_shared_ones_are_seen(lab):
    campaign_id = lab.api.launch(agent="noop", question_ids=["q0"], experiment="Filed")
    lab.api.settled(campaign_id)
    lab.api.ok("POST", "/api/users", json={"name": "member", "password": "long enough"})
    member = Api(lab.plane.url)
    member.post("/login", data={"name": "member", "password": "long enough"})
    assert member.ok("GET", EXPERIMENTS) == {"experiments": []}
    assert member.get(f"{EXPERIMENTS}/Filed?owner=owner").status_code == 404
    lab.api.ok("PATCH", f"{EXPERIMENTS}/Filed", json={"shared": True})
    assert member.ok("GET", f"{EXPERIMENTS}/Filed?owner=owner")["campaign_ids"] == [campaign_id]
    assert member.patch(f"{EXPERIMENTS}/Filed?owner=owner", json={"shared": False}).status_code == 404
    assert (
        member.post(EXPERIMENTS, json={"experiment": "x", "question_ids": IDS, "agents": ["cmd:true"]}).status_code
        == 403
    )
    assert lab.api.patch(f"{CAMPAIGNS}/{campaign_id}", json={"experiment": "a/b"}).status_code == 422


def test_stopping_a_share_reaches_archived_campaigns(lab):
    kept, archived = (lab.api.ok("POST", CAMPAIGNS, json={"agent": "noop", "question_ids": ["q0"]}) for _ in range(2))
    lab.assay("experiment", "add", "Drafts", kept["campaign_id"][:8], archived["campaign_id"])
    assert re.search(r"Drafts +stopped +2 ", lab.assay("experiment", "list").stdout)
    lab.api.ok("PATCH", f"{EXPERIMENTS}/Drafts", json={"shared": True})
    assert lab.api.ok("PATCH", f"{CAMPAIGNS}/{archived['campaign_id']}", json={"archived": True})["shared"]
    after = lab.api.ok("PATCH", f"{EXPERIMENTS}/Drafts", json={"shared": False})
    assert after["campaign_ids"] == [kept["campaign_id"]]
    assert not lab.api.campaign(archived["campaign_id"])["shared"]


def test_cancel_stops_every_variant_even_an_archived_one(lab):
    with ModelServer(lambda request: Reply("42", delay=600)) as slow:
        models = [{"model_name": f"openai/{name}", "base_url": slow.url()} for name in "ab"]
        matrix = {"experiment": "Slow", "question_ids": ["q9"], "models": models}
        ids = lab.api.ok("POST", EXPERIMENTS, json=matrix)["campaign_ids"]
        lab.api.ok("PATCH", f"{CAMPAIGNS}/{ids[0]}", json={"archived": True})
        assert lab.assay.json("experiment", "cancel", "Slow")["running"] is False
        assert [lab.api.settled(one)["status"] for one in ids] == ["cancelled"] * 2


def test_an_override_is_marked_wherever_its_score_is_shown(lab, new_page):
    campaign_id = lab.api.launch(model_name="weak", question_ids=["q7", "q8"])
    lab.api.settled(campaign_id)
    override = {"criterion_id": "value", "passed": True, "reason": "Near enough."}
    lab.api.ok("POST", f"{CAMPAIGNS}/{campaign_id}/attempts/1/overrides", json=override)
    sets = [lab.api.ok("POST", SETS, json={"name": key, "question_ids": [key]})["set_id"] for key in ("q7", "q8")]
    page = new_page()
    page.goto(lab.plane.link)
    page.goto(f"{lab.plane.url}/campaigns/{campaign_id}")
    page.locator("#more summary").click()
    page.get_by_role("button", name="File under").click()
    page.locator("#filing input").fill("By hand")
    with page.expect_event("load"):
        page.get_by_role("button", name="File it").click()
    expect(page.get_by_role("link", name="By hand")).to_be_visible()
    for path, where, count in [
        ("/experiments/By hand", ".heat", 1),
        (f"/sets/{sets[0]}/history", "td", 1),
        (f"/sets/{sets[1]}/history", "td", 0),
        ("/explain?question=q7", "td", 1),
        ("/compare", "[name=baseline] option", 1),
    ]:
        assert page.goto(lab.plane.url + path).ok
        expect(page.locator(where, has_text="overridden")).to_have_count(count)
    assert "1 overridden" in lab.assay("gate", campaign_id, "--min-score", 0.5).stdout
    shown = lab.assay("experiment", "show", "By hand").stdout
    assert "#1 openai/weak" in shown and re.search(r"q7 +1\S* \(overridden\)", shown)
    assert "failed value" in (report := lab.api.get(f"{CAMPAIGNS}/{campaign_id}/export?format=html").text)
    assert report.count("(overridden)") == 1 and "Pass rate" in report


def test_launch_and_read_in_a_browser(lab, first, new_page):
    set_id = lab.api.ok("POST", SETS, json={"name": "Pair", "question_ids": IDS[:2]})["set_id"]
    page = new_page()
    page.goto(lab.plane.link)
    page.goto(f"{lab.plane.url}/matrix?set={set_id}")
    page.get_by_label("Experiment", exact=True).fill("Prompts")
    page.get_by_label("strong").uncheck()
    page.get_by_label("weak").check()
    page.get_by_role("button", name="Add an instruction").click()
    page.get_by_label("Instruction 2").fill(f"Be careful {HOSTILE}")
    with page.expect_event("load"):
        page.get_by_role("button", name="Check and start").click()
    expect(page.locator(".heat")).to_have_text(["100%", "0%"] * 2)
    expect(page.locator(".mark")).to_have_count(2)
    # Until then the page redraws itself, which would pull elements from under axe.
    expect(page.get_by_role("button", name="Cancel all")).to_be_hidden()
    assert_shown_as_text(page)
    assert_accessible(page)

    points = lab.assay.json("experiment", "history", "Pair")["points"]
    assert sorted(point["mean_score"] for point in points if point["series"] == "openai/weak") == [0, 0, 1]
    assert (len(points), {point["attempts"] for point in points}) == (6, {2})
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    for path in ("/experiments", "/matrix", f"/sets/{set_id}/history", "/experiments/First%20try%3F"):
        page.goto(lab.plane.url + path)
        assert_fits(page)
        assert_accessible(page)
    expect(page.get_by_text("its cost is unknown: #3 adk · unpriced")).to_be_visible()
