"""A real campaign, out in every format and back in as a bundle."""

import csv
import io
import json
import stat
import zipfile

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.support.browser import HOSTILE, PHONE, assert_accessible, assert_fits, assert_shown_as_text, find_chromium
from tests.support.model_server import bash
from tests.support.namespace import run_apart
from tests.support.processes import CAMPAIGNS, clean_environment
from tests.web.world import KEY, World, press

pytest_plugins = ["tests.support.browser"]
pytestmark = pytest.mark.slow

BUNDLES = "/api/evaluations/bundles"
OWN_KEY = "sk-came-with-the-request"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with World(tmp_path_factory.mktemp("export")).running() as running:
        yield running


def export(client, campaign_id, kind):
    response = client.get(f"{CAMPAIGNS}/{campaign_id}/export", params={"format": kind})
    assert response.status_code == 200, response.text
    return response.content


def unzip(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def upload(client, entries):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return client.post(BUNDLES, files={"file": ("x.assay", data.getvalue())})


def pdf_text(data):
    return "\n".join(page.extract_text() for page in PdfReader(io.BytesIO(data)).pages)


def changed(entries, name, **values):
    lines = [json.dumps(json.loads(line) | values) for line in entries[name].splitlines()]
    return entries | {name: "\n".join(lines)}


@pytest.fixture(scope="module")
def entries(world):
    return unzip(export(world.author, world.campaign, "bundle"))


def test_tables_and_reports_give_the_campaigns_figures(world):
    rows = list(csv.DictReader(io.StringIO(export(world.author, world.campaign, "csv").decode("utf-8-sig"))))
    assert {row["question_id"]: row["score"] for row in rows} == {
        "files": "1.0",
        "wrong": "0.0",
        "rejected": "",
        "q0": "1.0",
    }
    lines = map(json.loads, export(world.author, world.campaign, "jsonl").splitlines())
    for line, attempt in zip(lines, world.author.campaign(world.campaign)["attempts"], strict=True):
        assert attempt.items() <= line.items()
    html, pdf = (export(world.author, world.campaign, kind) for kind in ("html", "pdf"))
    for text in (html.decode(), pdf_text(pdf)):
        assert all(figure in text for figure in ("66.7%", "3 of 4 attempts", "2 of 3 scored", "failed value"))


def test_a_planted_key_is_in_no_export(world, monkeypatch):
    keys = f"{KEY} {OWN_KEY}"
    monkeypatch.setattr(world.model, "script", [bash(f"echo {keys} | tee {KEY}.txt"), f"=42 {keys}"])
    campaign_id = world.admin.launch(
        question_ids=["q1"], model_name="scripted", label=keys, instruction=keys, api_key=OWN_KEY
    )
    assert KEY in world.admin.settled(campaign_id)["attempts"][0]["answer"]
    files = unzip(export(world.admin, campaign_id, "bundle"))
    texts = [export(world.admin, campaign_id, kind).decode() for kind in ("csv", "jsonl", "html")]
    for text in [*texts, pdf_text(export(world.admin, campaign_id, "pdf")), repr(files)]:
        assert "[redacted] [redacted]" in text
        assert KEY not in text and OWN_KEY not in text
    assert b"key_fingerprint" not in files["campaign.json"]
    assert "\"'=42 " in texts[0]


def test_a_bundle_comes_back_whole(world, entries):
    member = world.member()
    imported = upload(member, entries).json()
    assert (imported["owner_id"], imported["origin"]["campaign_id"]) == (member.name, world.campaign)
    again = unzip(export(member, imported["campaign_id"], "bundle"))
    assert again.keys() == entries.keys() >= {"files/0001/events.jsonl", "files/0001/workspace/out/table.csv"}
    assert not any("link" in name or "pipe" in name for name in entries)
    assert all(again[name] == entries[name] for name in entries if name.startswith("files/"))
    before, after = (json.loads(one["campaign.json"]) for one in (entries, again))
    assert (after | after["origin"]).items() >= (before | {"origin": after["origin"]}).items()
    ids = {"attempt_id": "", "campaign_id": ""}
    assert (
        changed(again, "attempts.jsonl", **ids)["attempts.jsonl"]
        == changed(entries, "attempts.jsonl", **ids)["attempts.jsonl"]
    )


@pytest.mark.parametrize(
    ("status", "action"), [("draft", "start"), ("paused", "resume"), ("failed", "retry"), ("failed", "regrade")]
)
def test_an_imported_campaign_never_runs(world, entries, status, action):
    forged = changed(
        entries, "campaign.json", status=status, interrupted=True, shared=True, benchmark_url=world.model.url()
    )
    imported, calls = upload(world.admin, forged).json(), len(world.model.requests + world.model.checks)
    assert (imported["shared"], imported["benchmark_url"], imported["benchmark_run_ids"]) == (False, None, [])
    refusal = world.admin.post(f"{CAMPAIGNS}/{imported['campaign_id']}/{action}")
    assert (refusal.status_code, "was imported" in refusal.text) == (409, True)
    assert len(world.model.requests + world.model.checks) == calls


def test_a_bad_bundle_is_refused_and_leaves_nothing(world, entries):
    link = zipfile.ZipInfo("files/0001/workspace/link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    bad = {
        "no '..'": entries | {"files/../escaped": "x"},
        "relative path": entries | {str(world.assay.home / "escaped"): "x"},
        "is a link": entries | {link: str(world.outside)},
        "cannot be stored": entries | {"files/0001/events.jsonl/x": "x"},
        "format version is 2": changed(entries, "manifest.json", version=2),
        "no column 'later'": changed(entries, "attempts.jsonl", later=1),
        "score is out of range": changed(entries, "attempts.jsonl", score=7),
        "out of order": changed(entries, "attempts.jsonl", position=0),
        "status": changed(entries, "attempts.jsonl", status="odd"),
        "is active": changed(entries, "campaign.json", status="active"),
        "kind": entries | {"files/0001/events.jsonl": "{}\n"},
        "no manifest.json": {},
        "over 64 MiB": entries | {"attempts.jsonl": b" " * 2**26},
    }
    member, folders = world.member(), set((world.assay.home / "evaluations").iterdir())
    for reason, bundle in bad.items():
        refusal = upload(member, bundle)
        assert refusal.status_code in {413, 422} and reason in refusal.json()["detail"], (reason, refusal.text)
    assert member.post(BUNDLES, files={"file": b"no archive"}).status_code == 422
    assert member.ok("GET", CAMPAIGNS)["campaigns"] == []
    assert set((world.assay.home / "evaluations").iterdir()) == folders


def test_only_an_admin_writes_to_a_bucket(world):
    # The name is no object's, so that nothing could be sent even without the guard.
    request = {"campaign_id": world.campaign, "to": "s3://"}
    assert world.author.post("/api/evaluations/exports", json=request).status_code == 403


def test_the_commands(world, entries, tmp_path):
    campaign_id = upload(world.admin, entries).json()["campaign_id"]
    written = world.assay.json("export", campaign_id[:8], "--out", tmp_path / "report.PDF")
    assert (written["format"], written["bytes"]) == ("pdf", (tmp_path / "report.PDF").stat().st_size)
    assert "does not tell the format" in world.assay("export", campaign_id, "--out", "x.txt", expect=2).stderr


def test_another_assay_and_a_bucket(world, tmp_path):
    (tmp_path / "in.assay").write_bytes(export(world.author, world.campaign, "bundle"))
    arguments = ["-m", "tests.export.with_bucket", tmp_path, find_chromium()]
    done = run_apart(arguments, clean_environment(HOME=tmp_path), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert json.loads(done.stdout.splitlines()[-1]) == world.author.campaign(world.campaign)["result_summary"]


def test_download_and_upload_in_a_browser(world, new_page, tmp_path):
    page = world.sign_in(new_page(viewport=PHONE), world.author, f"/campaigns/{world.campaign}")
    page.locator("#export summary").click()
    for label, name in (("Bundle", "saved.assay"), ("HTML report", "saved.html")):
        with page.expect_download() as download:
            page.get_by_role("link", name=label, exact=True).click()
        download.value.save_as(tmp_path / name)
    page.goto(world.url)
    press(page, "Import a bundle")
    page.locator("#import input").set_input_files(tmp_path / "saved.assay")
    with page.expect_event("load"):
        press(page, "Import")
    expect(page.get_by_text("as the bundle gave them")).to_be_visible()
    expect(page.locator("h1")).to_contain_text(HOSTILE)
    page.goto((tmp_path / "saved.html").as_uri())
    assert page.locator("td").first.bounding_box()["width"] > 180
    assert page.locator("svg").count() > 3 and page.locator("script, link, [src]").count() == 0
    assert_shown_as_text(page)
    assert_fits(page)
    assert_accessible(page)
