import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, assert_fits, assert_shown_as_text

pytest_plugins = ["tests.support.browser"]
pytestmark = pytest.mark.slow


def follow(control):
    """The next page's text is there before its styles and scripts are."""
    with control.page.expect_event("load"):
        control.click()


def check(page):
    assert_fits(page)
    assert_accessible(page)


@pytest.mark.parametrize("look", [{"color_scheme": "light"}, {"color_scheme": "dark", "viewport": PHONE}], ids=str)
def test_from_a_campaign_to_the_reason_for_its_regression(lab, new_page, look):
    page = new_page(**look)
    page.goto(lab.link)
    page.goto(f"{lab.url}/campaigns/{lab.bad}")
    follow(page.get_by_role("link", name="Compare with…"))
    page.get_by_label("Baseline", exact=True).select_option(lab.good)
    follow(page.get_by_role("button", name="Compare"))
    expect(page.locator("#verdict h2")).to_have_text("Worse")
    expect(page.locator("#verdict")).to_contain_text("p = 0.0078")
    expect(page.locator("#differences")).to_contain_text("Be careless.")
    expect(page.locator("#gate h2")).to_contain_text("regression")
    assert_shown_as_text(page)
    check(page)

    follow(page.locator("#lost").get_by_role("link", name="q0"))
    expect(page.locator("#flipped code")).to_have_text("value")
    expect(page.locator("#parting .events")).to_contain_text([r"gap\n42", r"gap\n41"])
    expect(page.locator("#parting")).not_to_contain_text("echo alike")
    expect(page.locator("#artifacts .diff :is(.bad, .good)")).to_have_text(["-42", "+41"])
    assert_shown_as_text(page)
    check(page)


def test_no_verdict_flaky_questions_and_the_forecast(lab, new_page):
    page = new_page(viewport=PHONE)
    page.goto(lab.link)
    page.goto(f"{lab.url}/compare?baseline={lab.holed}&candidate={lab.holed}")
    expect(page.locator("#verdict")).to_contain_text("no score for 1 of 2 attempts")
    follow(page.get_by_role("button", name="Retry the baseline").first)
    assert page.url.endswith(f"/campaigns/{lab.holed}")
    assert lab.api.settled(lab.holed)["attempts"][0]["earlier_tries"]

    page.goto(f"{lab.url}/campaigns/{lab.flaky}")
    follow(page.get_by_role("link", name="Rate and reliability"))
    expect(page.get_by_role("region", name="Reliability")).to_contain_text("83.3%")
    check(page)
    follow(page.get_by_role("link", name="coin"))
    expect(page.locator("#flaky")).to_contain_text("already flaky")
    expect(page.locator("#flipped code")).to_have_text("value")

    page.goto(f"{lab.url}/launch?question=q1")
    expect(page.locator("#forecast")).to_contain_text("about $0.02")
    page.get_by_label("Repeats").fill("10")
    expect(page.locator("#forecast")).to_contain_text("about $0.20")
