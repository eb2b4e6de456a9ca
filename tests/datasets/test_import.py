"""The command, the routes and the page, with real servers."""

import json
import zipfile

import pytest
from playwright.sync_api import expect

from tests.datasets.tables import delimited
from tests.support.browser import HOSTILE, PHONE, assert_accessible, assert_fits, assert_shown_as_text
from tests.support.processes import CAMPAIGNS, Assay
from tests.web.world import World, press

pytest_plugins = ["tests.support.browser"]
pytestmark = pytest.mark.slow

ROWS = [["question", "answer", "model answer"], ["Sum?", "11", "711"], ["Gap?", "1,12", "1,12"], ["City?", "Paris", ""]]
FILE = delimited(ROWS, ";")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with World(tmp_path_factory.mktemp("datasets")).running() as running:
        yield running


def publish(client, content=FILE, **options):
    return client.post(
        "/api/datasets/publish", files={"file": ("set.csv", content)}, data={"options": json.dumps(options)}
    )


def scores(campaign):
    return [attempt["score"] for attempt in campaign["attempts"]]


def test_the_command_writes_a_bank_once_and_its_recorded_answers_are_graded(world, tmp_path):
    (file := tmp_path / "set.csv").write_bytes(FILE)
    alone, bank = Assay(tmp_path / "home"), tmp_path / "bank"
    report = alone.json("import", file, "--out", bank)
    assert (report["questions"], report["verifiers"]) == (3, {"number": 2, "text": 1})
    assert not alone.home.exists()
    assert "is not an empty folder" in alone("import", file, "--out", bank, expect=2).stderr
    campaign = world.admin.settled(world.admin.launch(agent="recorded", banks=[str(bank)], all_questions=True))
    assert scores(campaign) == [0, 1, 0]


def test_owners_get_their_own_banks_and_recorded_answers_are_never_ranked(world):
    first, second = world.member(), world.member()
    mine, theirs = publish(first).json(), publish(second, columns={"recorded": ""}).json()
    assert mine["bank_id"] != theirs["bank_id"]
    assert (theirs["questions"], theirs["campaign_id"]) == (3, None)
    campaign = first.settled(mine["campaign_id"])
    assert (scores(campaign), campaign["baseline"], campaign["provenance"]["model"]) == ([0, 1, 0], True, None)
    first.ok("PATCH", f"{CAMPAIGNS}/{mine['campaign_id']}", json={"experiment": "trial"})
    [variant] = first.ok("GET", "/api/evaluations/experiments/trial")["variants"]
    assert variant["rank"] is None
    assert "recorded answers" in variant["unranked"]
    assert not world.model.requests


def test_the_same_file_can_be_added_again_and_another_needs_another_name(world):
    member, plain = world.member(), {"columns": {"recorded": ""}}
    assert [publish(member, **plain).status_code for _ in range(2)] == [201, 201]
    changed = publish(member, FILE.replace(b"Paris", b"Lyon"), **plain)
    assert (changed.status_code, "another name" in changed.text) == (409, True)
    assert publish(member, verifier="telepathy").status_code == 422
    assert "A judge must grade" in publish(member, name="judged", verifier="judge").json()["campaign_error"]


def test_a_member_maps_columns_downloads_the_bank_and_adds_it_to_the_catalog(world, page, tmp_path):
    world.sign_in(page, world.member(), "/import")
    content = delimited([["Item", "Key", "response"], [HOSTILE, "007", "It is 007."]])
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "quiz.csv", "mimeType": "text/csv", "buffer": content}
    )
    expect(page.get_by_role("alert")).to_contain_text("which column holds the question")
    page.get_by_label("Question", exact=True).select_option("Item")
    expect(page.get_by_role("alert")).to_contain_text("which column holds the answer")
    page.get_by_label("Right answer", exact=True).select_option("Key")
    expect(page.locator("#summary")).to_have_text("1 question from 1 row: 1 text.")
    page.get_by_role("checkbox", name="response").check()
    expect(page.get_by_role("alert")).to_contain_text("2 to 26 options")
    page.get_by_role("checkbox", name="response").uncheck()
    expect(page.locator("#summary")).to_be_visible()
    assert_shown_as_text(page)
    assert_accessible(page)
    with page.expect_download() as download:
        press(page, "Download the bank")
    assert b"text: '007'" in zipfile.ZipFile(download.value.path()).read("quiz/quiz-00001/question.yaml")
    press(page, "Add to the catalog")
    catalog = page.get_by_role("link", name="See them in the catalog").get_attribute("href")
    page.set_viewport_size(PHONE)
    assert_fits(page)
    page.get_by_role("link", name="See the grades").click()
    expect(page.locator("main")).to_contain_text("recorded answers no agent")
    page.goto(world.url + catalog)
    expect(page.locator("main")).to_contain_text("quiz-")
