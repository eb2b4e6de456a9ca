"""The evaluation tab, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.jury.scripts import says
from tests.support.browser import HOSTILE, assert_shown_as_text
from tests.support.model_server import ModelServer, Reply
from tests.support.processes import CAMPAIGNS, eventually
from tests.web.world import SETS, confirm, press

pytest_plugins = ["tests.support.browser"]
pytestmark = pytest.mark.slow


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_load_state()


def test_from_sign_in_to_cancel(world, page):
    member = world.member()
    world.sign_in(page, member)
    follow(page, "Choose questions in the catalog")
    page.get_by_label("Tag", exact=True).select_option(label="special (4)")
    expect(page.locator("tbody tr")).to_have_count(4)
    page.wait_for_load_state()
    for name in ("files", "held"):
        page.get_by_label(f"Select {name}").check()
    press(page, "Save as a set")
    page.get_by_label("Name of the set").fill("Two alloys")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("Two alloys")

    page.locator("a.primary", has_text="Launch").click()
    expect(page.locator("#count")).to_have_text("2 attempts.")
    page.wait_for_load_state()
    page.get_by_label("Instruction").fill("Wait for the gate.")
    page.get_by_label("Turns").fill("7")
    press(page, "Create and start")
    expect(page.locator("h1")).to_have_text("Two alloys active")
    expect(page.locator("#live_configuration")).to_contain_text("7 turns")
    campaign_url = page.url

    follow(page, "files")
    expect(page.locator(".event.tool_result")).to_contain_text(HOSTILE)
    expect(page.locator("h1")).to_have_text("files running")
    world.gates["files"].set()
    expect(page.locator("h1")).to_have_text("files passed")
    expect(page.locator(".event.message")).to_contain_text(f"42 {HOSTILE}")
    expect(page.locator(".event.model_call")).to_have_count(2)
    expect(page.locator(".criteria")).to_contain_text("Criterion value")
    assert_shown_as_text(page)
    follow(page, "result.json")
    expect(page.locator("#preview pre")).to_contain_text('"gap": 1.5')

    page.goto(campaign_url)
    expect(page.locator(".cells .running")).to_have_count(1)
    confirm(page, "Cancel campaign")
    expect(page.locator("h1")).to_have_text("Two alloys cancelled")
    expect(page.locator(".cells .cancelled")).to_have_count(1)
    expect(page.locator("#live_stats")).to_contain_text("1 of 2 scored")

    follow(page, "Run again")
    expect(page.get_by_label("Turns")).to_have_value("7")
    expect(page.get_by_label("Instruction")).to_have_value("Wait for the gate.")
    expect(page.get_by_label("Model")).to_have_value("scripted")
    expect(page.locator("#ids")).to_have_value("files\nheld")


def test_a_campaign_is_cancelled_while_it_starts(world, page):
    with ModelServer(["42"], check_reply=Reply("OK", delay=600)) as slow:
        page.goto(world.link)
        page.goto(f"{world.url}/launch?question=q0")
        page.locator("[name=model_name]").fill("openai/slow")
        page.get_by_label("Base URL").fill(slow.url())
        press(page, "Create and start")
        eventually(lambda: page.wait_for_timeout(20) or slow.checks)
        press(page, "Cancel the start")
        expect(page.locator("h1")).to_have_text("openai/slow cancelled")
        expect(page.locator("main")).to_contain_text("It ended before any agent ran.")
    assert not slow.requests


def test_a_launch_that_is_refused_says_why_and_leaves_nothing(world, new_page):
    member = world.member()
    page = world.sign_in(new_page(tolerate="status of 4"), member, "/launch")
    page.get_by_label("Agent").select_option("noop")
    expect(page.get_by_label("Instruction")).to_be_hidden()
    page.locator("#ids").fill("no_such_question")
    press(page, "Create and start")
    expect(page.get_by_role("alert")).to_contain_text("no_such_question")
    assert member.ok("GET", CAMPAIGNS) == {"campaigns": []}


def test_a_selection_lasts_across_pages_and_filters(world, new_page):
    member = world.member()
    page = world.sign_in(new_page(tolerate="status of 422"), member, "/catalog")
    selected = page.locator("#selected")
    page.get_by_label("Select this page").check()
    follow(page, "Next")
    expect(page).to_have_url(re.compile("page=2"))
    page.locator("[name=question]").last.check()
    expect(selected).to_have_text("51 selected")
    page.get_by_role("button", name="Select all").click()
    everything = member.ok("GET", "/api/evaluations/catalog")["total"]
    expect(selected).to_have_text(f"{everything} selected")
    press(page, "Clear")

    page.get_by_label("Tag", exact=True).select_option("special")
    press(page, "Select all 4 matches")
    expect(selected).to_have_text("4 selected")
    page.get_by_label("Search").fill("nothing is called this")
    press(page, "Search")
    expect(page.locator(".empty")).to_contain_text("No question matches")
    member.ok("POST", SETS, json={"name": "Taken", "question_ids": ["q1"]})
    press(page, "Save as a set")
    page.get_by_label("Name of the set").fill("Taken")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("already")
    page.keyboard.press("Escape")
    press(page, "Launch")
    expect(page.locator("#count")).to_have_text("4 attempts.")


def test_a_set_is_renamed_loaded_and_deleted(world, page):
    member = world.member()
    set_id = member.ok("POST", SETS, json={"name": "Old", "question_ids": [" q1 ", "q2", "q1", ""]})["set_id"]
    world.sign_in(page, member, f"/sets/{set_id}")
    page.get_by_label("Name").fill("New")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("New")
    follow(page, "Load in the catalog")
    expect(page.locator("#selected")).to_have_text("2 selected")
    page.goto(f"{world.url}/sets/{set_id}")
    confirm(page, "Delete")
    expect(page.locator(".empty")).to_contain_text("No question sets yet")


def test_failures_are_grouped_and_name_their_layer(world, page):
    world.sign_in(page, world.author, f"/campaigns/{world.campaign}")
    expect(page.locator("#live_stats")).to_contain_text("66.7%")
    expect(page.locator("#live_stats")).to_contain_text("3 of 4 scored")
    expect(page.locator(".bars li", has_text="alloy")).to_contain_text(re.compile(r"2 of 3 scored\s+50%"))
    follow(page, "Infrastructure")
    expect(page.locator("#live_attempts tbody th")).to_have_text(["rejected"])
    follow(page, "rejected")
    expect(page.locator("#live_head")).to_contain_text("Error in the agent layer")
    expect(page.locator("#live_head")).to_contain_text("This key may not use the model.")


def test_a_colleague_reads_a_shared_campaign_and_is_told_what_they_cannot_repeat(world, new_page):
    request = {"question_ids": ["q0"], "model_name": "openai/unlisted", "base_url": world.model.url()}
    path = f"/campaigns/{world.admin.ok('POST', CAMPAIGNS, json=request)['campaign_id']}"
    owner = new_page()
    owner.goto(f"{world.link}&next={path}")
    press(owner, "Share")
    expect(owner.get_by_role("button", name="Stop sharing")).to_be_visible()
    colleague = world.sign_in(new_page(), world.member(), path)
    press(owner, "Start")
    expect(colleague.locator("h1")).to_have_text("openai/unlisted completed")
    follow(colleague, "Run again")
    expect(colleague.locator(".notice:visible")).to_contain_text("the model openai/unlisted, which only an admin")


def test_a_spending_cap_pauses_until_it_is_lifted(world, page):
    member = world.member()
    campaign_id = member.launch(question_ids=["q0", "q1", "q2"], model_name="scripted", max_cost_usd=0.01)
    member.settled(campaign_id)
    world.sign_in(page, member, f"/campaigns/{campaign_id}")
    expect(page.locator("h1")).to_contain_text("paused")
    page.get_by_label("Spending cap").fill("")
    press(page, "Resume")
    expect(page.locator("h1")).to_contain_text("completed")
    expect(page.locator("#live_stats")).to_contain_text("$0.06")


def test_a_judges_outage_is_a_grading_error_and_a_retry_shows_its_vote(world, page):
    member = world.member()
    with ModelServer([Reply("No such judge.", status=404)]) as judge:
        named = {"name": "judge", "model": "openai/judge", "base_url": judge.url()}
        world.admin.ok("POST", "/api/settings/models", json=named)
        world.admin.ok("PUT", "/api/settings/judges", json={"judges": ["judge"]})
        try:
            path = f"/campaigns/{member.launch(question_ids=['judged'], model_name='scripted')}"
            world.sign_in(page, member, f"{path}/attempts/1")
            expect(page.locator("#live_head")).to_contain_text("Error in the grading layer")
            judge.script = says("pass", reason=HOSTILE)
            page.goto(world.url + path)
            press(page, "Retry 1 unscored")
            expect(page.locator("h1")).to_contain_text("completed")
        finally:
            world.admin.ok("PUT", "/api/settings/judges", json={"judges": []})
            world.admin.ok("DELETE", "/api/settings/models/judge")
    follow(page, "judged")
    expect(page.locator(".criteria")).to_contain_text(f"passed openai/judge {HOSTILE}")
    assert_shown_as_text(page)


def test_the_list_is_live_and_sorts_archives_and_deletes(world, page):
    member = world.member()
    world.sign_in(page, member)
    for agent in ("reference", "noop"):
        member.settled(member.launch(question_ids=["q0"], agent=agent, label=f"By {agent}"))
    names = page.locator("tbody th a")
    expect(names).to_have_text(["By noop", "By reference"])
    page.get_by_label("Sort by").select_option("score")
    expect(names).to_have_text(["By reference", "By noop"])
    press(page, "Archive By noop")
    expect(names).to_have_text(["By reference"])
    page.wait_for_load_state()
    page.get_by_label("Show").select_option("archived")
    expect(names).to_have_text(["By noop"])
    press(page, "Delete By noop")
    press(page.locator("#confirm"), "Delete")
    expect(page.locator(".empty")).to_be_visible()
    assert [one["label"] for one in member.ok("GET", CAMPAIGNS)["campaigns"]] == ["By reference"]


def test_a_keyboard_is_enough(world, page):
    def tab_to(selector):
        page.wait_for_load_state()
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        raise AssertionError(f"Tab never reaches {selector}")

    world.sign_in(page, world.member(), "/catalog?q=q59")
    tab_to("[name=question]")
    page.keyboard.press("Space")
    tab_to("#launch")
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text("1 attempt.")
    tab_to("button.primary")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("completed")
    tab_to("#more summary")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Rename")).to_be_hidden()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("Typed\n")
    expect(page.locator("h1")).to_have_text("Typed completed")
