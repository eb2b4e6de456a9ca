from playwright.sync_api import expect

from tests.regrade.desk import JUDGED, near
from tests.support.browser import HOSTILE, PHONE, assert_accessible, assert_fits, assert_shown_as_text

pytest_plugins = ["tests.support.browser"]


def test_preview_regrade_and_override(desk, new_page):
    page = new_page(viewport=PHONE)
    page.goto(desk.lab.plane.link)
    page.goto(f"{desk.lab.plane.url}/regrade")
    expect(page.get_by_text("No campaign to regrade")).to_be_visible()

    desk.write("a", JUDGED | near(42))
    desk.write("b", near(42))
    campaign = desk.run()
    desk.write("a", JUDGED | near(41))
    desk.write("b", near(42), human_prompt_seed="Another prompt")
    page.goto(f"{desk.lab.plane.url}/campaigns/{campaign['campaign_id']}")
    with page.expect_event("load"):
        page.get_by_role("main").locator("a.button", has_text="Regrade").click()
    expect(page.get_by_text("flips to pass")).to_be_visible()
    expect(page.get_by_text("needs a new run")).to_be_visible()
    assert_fits(page)
    assert_accessible(page)
    with page.expect_event("load"):
        page.get_by_role("button", name="Regrade").click()
    expect(page.get_by_text("Regraded 1 attempt, of which 1 flipped")).to_be_visible()

    page.emulate_media(color_scheme="dark")
    with page.expect_event("load"):
        page.get_by_role("link", name="a", exact=True).click()
    expect(page.get_by_role("heading", name="Earlier grade: 50%")).to_be_visible()
    page.get_by_text("Override a criterion").click()
    page.get_by_label("Verdict").select_option("Failed")
    page.get_by_label("Reason").fill(HOSTILE)
    with page.expect_event("load"):
        page.get_by_role("button", name="Override").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("overridden")
    assert_shown_as_text(page)
    assert_fits(page)
    assert_accessible(page)
    page.goto(f"{desk.lab.plane.url}/regrade")
    expect(page.get_by_text("0 of 1").first).to_be_visible()
