"""What an agent leaves, shown in place and downloaded."""

import zipfile
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE
from tests.web.world import FILES, HOSTILE_NAME

pytest_plugins = ["tests.support.browser"]
pytestmark = pytest.mark.slow


@pytest.fixture
def show(world, page):
    world.sign_in(page, world.author, f"/campaigns/{world.campaign}/attempts/1")

    def click(name):
        page.locator(".files").get_by_role("link", name=name, exact=True).click()
        expect(page.locator("#preview h2")).to_have_text(name)
        assert page.locator("#planted").count() == 0
        return page.locator("#preview")

    return click


def test_each_kind_is_shown_in_place(show):
    expect(show("notes.txt").locator("pre")).to_have_text(HOSTILE)
    expect(show("out/table.csv").locator("td")).to_have_text(["300", "fcc, ordered", "400", "<img id=planted>"])
    expect(show("plot.png").locator("img")).to_have_js_property("naturalWidth", 1)
    expect(show("figure.svg").locator("img")).to_have_js_property("naturalWidth", 9)
    expect(show("page.html").locator("pre")).to_have_text(FILES["page.html"].decode())
    expect(show("data.bin")).to_contain_text("not text")
    expect(show(HOSTILE_NAME).locator("pre")).to_have_text("oddly named")


def test_a_structure_has_its_facts_and_turns(show, page):
    preview = show("POSCAR")
    expect(preview.locator(".structure-formula")).to_have_text("Cu")
    expect(preview.locator(".structure-facts")).to_contain_text("3.6")
    canvas, drawn = preview.locator(".structure-canvas"), "document.querySelector('.structure-canvas').toDataURL()"
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    before = page.evaluate(drawn)
    canvas.press("ArrowLeft")
    while page.evaluate(drawn) == before:
        page.wait_for_timeout(20)


def test_downloads_hold_the_files_and_nothing_behind_a_link(show, page):
    for name in ("page.html", "figure.svg", HOSTILE_NAME):
        with page.expect_download() as download:
            show(name).get_by_role("link", name="Download").click()
        assert download.value.path().read_bytes() == FILES[name]
    with page.expect_download() as download:
        page.get_by_role("link", name="Download all").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        held = {name: archive.read(name) for name in archive.namelist()}
    assert held.items() >= FILES.items()
    assert held.keys() - FILES.keys() <= {"inputs/POSCAR", "prompt.txt"}


@pytest.mark.parametrize("name", ["page.html", "figure.svg"])
def test_markup_is_served_inert(world, name):
    headers = world.author.get(f"{world.attempt_api}/files/{name}").headers
    assert headers["content-disposition"].startswith("attachment")
    assert "sandbox" in headers["content-security-policy"]
    assert "html" not in headers["content-type"]


@pytest.mark.parametrize("path", ["link.txt", "linked/outside.txt", "pipe", "out", "../events.jsonl", "/POSCAR", "a\0"])
def test_only_regular_files_of_the_workspace_are_read(world, path):
    assert (world.assay.home / world.author.ok("GET", world.attempt_api)["workspace_path"] / "link.txt").is_symlink()
    for route in ("files", "structures"):
        assert world.author.get(f"{world.attempt_api}/{route}/{quote(path, safe='')}").status_code == 404
    assert world.author.get(f"/campaigns/{world.campaign}/attempts/1", params={"file": path}).status_code == 404
