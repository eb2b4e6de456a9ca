"""Takes a bundle through a second Assay and a local S3 server. It runs in a network namespace with only loopback."""

import json
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.browser import PATIENCE_MS, QUIET
from tests.support.namespace import raise_loopback
from tests.support.processes import Api, Assay


def through_the_form(plane, campaign_id, target):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=sys.argv[2], args=QUIET).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.goto(plane.link)
        page.goto(f"{plane.url}/campaigns/{campaign_id}")
        page.locator("#export summary").click()
        page.get_by_role("button", name="To a bucket").click()
        page.get_by_label("Object").fill(target)
        # The page reloads once the object is written.
        with page.expect_event("load"):
            page.get_by_role("button", name="Write it").click()


def main(folder):
    raise_loopback()
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = "http://{}:{}".format(*server.get_host_and_port())
    assert Api(url).put("/results").is_success
    keys = {"AWS_ACCESS_KEY_ID": "local", "AWS_SECRET_ACCESS_KEY": "only-for-this-test", "AWS_ENDPOINT_URL": url}
    assay = Assay(folder / "home")
    with assay.serve(**keys) as plane:
        first = plane.api.ok("POST", "/api/evaluations/bundles", files={"file": (folder / "in.assay").read_bytes()})
        campaign_id = first["campaign_id"]
        assay("export", campaign_id, "--out", "s3://results/a/b.assay", **keys)
        second = assay.json("bundle", "import", "s3://results/a/b.assay", **keys)
        request = {"campaign_id": campaign_id, "to": "s3://results/b.csv"}
        assert plane.api.ok("POST", "/api/evaluations/exports", json=request)["format"] == "csv"
        assert "<Key>b.csv</Key>" in Api(url).get("/results").text
        through_the_form(plane, campaign_id, "s3://results/c.jsonl")
        assert "<Key>c.jsonl</Key>" in Api(url).get("/results").text
        missing = plane.api.post("/api/evaluations/exports", json=request | {"to": "s3://absent/b.csv"})
        assert (missing.status_code, "NoSuchBucket" in missing.text) == (502, True)
    print(json.dumps(second["result_summary"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
