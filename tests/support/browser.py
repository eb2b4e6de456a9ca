"""Pages in the system's Chromium. A test module gets the fixtures with `pytest_plugins = ["tests.support.browser"]`."""

import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE = {"width": 400, "height": 800}
# Markup that would run, or at least add an element, if it were not escaped.
HOSTILE = """<img id=planted src=x onerror=alert(1)>"'</textarea><script>alert(2)</script>{{7*7}}"""
# Only there to end a test that has failed.
PATIENCE_MS = 60_000


def find_chromium():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    return chromium or pytest.skip("Chromium is not installed; `script/setup --dev` installs it")


# Not for the whole session: while Playwright runs, its event loop keeps async tests from starting theirs.
@pytest.fixture(scope="module")
def browser():
    chromium = find_chromium()
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as launched:
        yield launched


@pytest.fixture
def new_page(browser):
    """Opens pages that share no cookies. The test fails if one logs an error, throws, or opens a dialog.

    `tolerate` is a pattern of the console errors that the test brings about, such as a refused request's.
    """
    contexts, problems = [], []

    def open_page(tolerate=None, **options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 900}, **options}))
        contexts[-1].set_default_timeout(PATIENCE_MS)
        page = contexts[-1].new_page()
        _watch(page, problems, tolerate)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems, "\n".join(problems)


@pytest.fixture
def page(new_page):
    return new_page()


def _watch(page, problems, tolerate):
    documents = set()

    def on_console(message):
        # Chromium logs a page's own 4xx status, which is how a form says no.
        refused = message.location["url"] in documents and "responded with a status of 4" in message.text
        if message.type == "error" and not refused and not (tolerate and re.search(tolerate, message.text)):
            problems.append(f"console: {message.text} ({message.location['url']})")

    def on_dialog(dialog):
        problems.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    page.on("request", lambda request: documents.add(request.url) if request.is_navigation_request() else None)
    page.on("console", on_console)
    page.on("pageerror", lambda error: problems.append(f"uncaught: {error}"))
    page.on("dialog", on_dialog)


def assert_accessible(page):
    """axe finds nothing serious or critical in the page as it is now."""
    # Preloading fetches style sheets in a way that the pages' content security policy may refuse.
    results = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    found = [
        f"{violation['id']}: {node['html'][:200]}\n{node['failureSummary']}"
        for violation in results.response["violations"]
        if violation["impact"] in {"serious", "critical"}
        for node in violation["nodes"]
    ]
    assert not found, "\n".join([page.url, *found[:10]])


def assert_fits(page):
    """The page does not scroll sideways, though a table inside it may."""
    overflow = page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
    assert overflow <= 0, f"{page.url} is {overflow} px too wide"


def assert_shown_as_text(page):
    """`HOSTILE` can be read on the page, and made no element."""
    expect(page.locator("body")).to_contain_text(HOSTILE)
    assert page.locator("#planted").count() == 0
