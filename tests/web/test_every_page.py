"""Every page is accessible in both themes, fits a phone, and shows hostile text as text."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, assert_fits, assert_shown_as_text

pytest_plugins = ["tests.support.browser"]
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("look", [{"color_scheme": "light"}, {"color_scheme": "dark", "viewport": PHONE}], ids=str)
def test_every_page(world, new_page, look):
    def check(*paths, hostile=False):
        for path in paths:
            page.goto(world.url + path)
            expect(page.locator(".structure:not([data-state=ready])")).to_have_count(0)
            assert_fits(page)
            assert_accessible(page)
            if hostile:
                assert_shown_as_text(page)

    page, campaign = new_page(**look), f"/campaigns/{world.campaign}"
    session, question_set = f"/sessions/{world.session}", f"/sets/{world.question_set}"
    check("/login")
    world.sign_in(page, world.author)
    check("/", "/catalog?tags=special", "/questions/files", "/sets", question_set, campaign, session, hostile=True)
    check(f"{campaign}/attempts/1?file=out/table.csv", f"{campaign}/attempts/3", hostile=True)
    check("/sessions", "/account", "/no-such-page")
    page.goto(world.link)
    check("/launch", "/settings", "/people")


def test_a_chosen_theme_is_kept(world, new_page):
    page = new_page(color_scheme="light")
    page.goto(f"{world.url}/login")
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
