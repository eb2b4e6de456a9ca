"""How soon a large campaign and a long transcript are usable in Chromium, and whether all of each can be reached.

The campaign is really run, by the `noop` agent. The transcript is generated, and appended to its first attempt's.
"""

import argparse
import itertools
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from common import BIN, PLAIN_PATH, server, write_bank
from playwright.sync_api import Browser, Page, sync_playwright

from assay_core.submission import Usage
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.spec import Event
from control_plane.home import Home

CAMPAIGNS = "/api/evaluations/campaigns"
REPEATS = 10
TARGET_SECONDS = 1
# From the start of the navigation until the scripts have run and a frame has been drawn after that.
USABLE = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000))))"


def run_campaign(page: Page, url: str, attempts: int) -> str:
    ids = [f"w{number:05}" for number in range(attempts // REPEATS)]
    request = {"agent": "noop", "question_ids": ids, "repeats": REPEATS, "max_parallelism": 32}
    campaign = page.request.post(f"{url}{CAMPAIGNS}?start=true", data=request, timeout=0).json()
    while campaign.get("status") == "active":
        campaign = page.request.get(f"{url}{CAMPAIGNS}/{campaign['campaign_id']}/progress?wait=20").json()
    if campaign.get("status") != "completed":
        sys.exit(f"The campaign did not complete: {campaign}")
    return campaign["campaign_id"]


def fill_transcript(path: Path, total: int) -> None:
    output = "\n".join(f"{step:4} F= -.10843E+03 E0= -.10842E+03  d E =-.{step:05}E-02" for step in range(12))
    turn = [
        {"kind": "model_call", "usage": Usage(prompt_tokens=9000, completion_tokens=200), "duration_ms": 1800},
        {"kind": "thinking", "text": "The energy has not converged yet, so look at the last steps. " * 5},
        {"kind": "tool_call", "tool_name": "bash", "args": {"command": "tail -n 12 OSZICAR"}},
        {"kind": "tool_result", "tool_name": "bash", "text": output, "succeeded": True, "duration_ms": 20},
    ]
    lines = [Event(time=time.time(), **fields).model_dump_json(exclude_none=True) + "\n" for fields in turn]
    with path.open("a+") as log:
        log.seek(0)
        log.writelines(itertools.islice(itertools.cycle(lines), total - len(log.readlines())))


def seconds_until_usable(browser: Browser, signed_in: Page, url: str, item: str) -> float:
    """With an empty browser cache."""
    with browser.new_context(storage_state=signed_in.context.storage_state()) as context:
        page = context.new_page()
        page.goto(url)
        seconds = page.evaluate(USABLE)
        if not page.locator(item).first.is_visible():
            sys.exit(f"{url} shows no {item}")
        return seconds


def reachable(page: Page, url: str, item: str, onward: str) -> int:
    """The distinct items that are met by following the page's own link onward."""
    seen = set()
    while url:
        page.goto(url)
        seen.update(page.locator(item).evaluate_all("items => items.map(item => item.id || item.href)"))
        url = page.locator(onward).evaluate_all("links => links[0]?.href")
    return len(seen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=10_000, help=f"a multiple of {REPEATS}")
    parser.add_argument("--events", type=int, default=50_000)
    parser.add_argument("--loads", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="assay-pages-") as folder, sync_playwright() as playwright:
        home, bank = Home(Path(folder, "home")), write_bank(Path(folder, "bank"), options.attempts // REPEATS)
        command = [BIN / "assay", "serve", "--port", "0", "--bench-port", "0", "--bank", bank]
        environment = {"PATH": PLAIN_PATH, "HOME": folder, "ASSAY_HOME": str(home.root), "ASSAY_MAX_CONCURRENCY": "32"}
        with (
            server(command, path="/login", env=environment) as link,
            playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
        ):
            page, url = browser.new_context().new_page(), link.partition("/login")[0]
            page.goto(link)
            page.goto("about:blank")
            campaign_id = run_campaign(page, url, options.attempts)
            fill_transcript(AttemptFolder(home.attempt_folder(campaign_id, 0)).events, options.events)
            campaign, met = f"{url}/campaigns/{campaign_id}", True
            for what, total, address, item, onward in [
                ("attempts", options.attempts, campaign, "#live_attempts th a", "#live_attempts a[rel=next]"),
                ("events", options.events, f"{campaign}/attempts/1", ".event", "#transcript a:text-is('Later')"),
            ]:
                loads = [seconds_until_usable(browser, page, address, item) for _ in range(options.loads)]
                found = reachable(page, address, item, onward)
                print(
                    f"{total:,} {what}: usable in {loads[0]:.2f} s at first, median {statistics.median(loads):.2f} s, "
                    f"worst {max(loads):.2f} s of {len(loads)} loads; {found:,} reached"
                )
                met &= found == total and max(loads) < TARGET_SECONDS
    if not met:
        sys.exit(f"Missed: every load under {TARGET_SECONDS} s, with every item reached.")


if __name__ == "__main__":
    main()
