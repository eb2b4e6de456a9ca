"""Working with the agent, and the streams that show it."""

import json
import re

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.processes import eventually
from tests.web.world import confirm, messages, press

pytest_plugins = ["tests.support.browser"]
pytestmark = pytest.mark.slow


def test_upload_stream_stop_and_come_back_after_a_kill(world, new_page):
    def at_rest():
        return member.ok("GET", api, params={"wait": 60})

    def send(text):
        assert at_rest()["status"] == "idle"
        page.get_by_label("Message").fill(text)
        page.get_by_label("Message").press("Control+Enter")
        expect(page.get_by_label("Message")).to_have_value("")

    member = world.member()
    page = world.sign_in(new_page(tolerate="net::ERR_"), member, "/sessions")
    press(page, "Start a session")
    page.wait_for_url(re.compile("/sessions/."))
    api = page.url.replace("/sessions/", "/api/sessions/")
    page.get_by_label("Upload files").set_input_files(
        {"name": "k ü.csv", "mimeType": "text/csv", "buffer": b"a,b\n1,2"}
    )
    expect(page.locator(".files")).to_contain_text("inputs/k ü.csv")
    send("run cat inputs/*.csv | tee copy.csv")
    expect(page.locator(".event.message")).to_contain_text("1,2")
    expect(page.locator(".files")).to_contain_text("copy.csv")

    send("run sleep 600")
    expect(page.locator(".event.tool_call").last).to_contain_text("sleep 600")
    press(page, "Stop")
    expect(page.locator(".event.notice")).to_have_text("Stopped.")

    send("run sleep 601")
    expect(page.locator(".event.tool_call").last).to_contain_text("sleep 601")
    eventually(lambda: member.ok("GET", api)["usage"]["total_tokens"] == 4 * 15)
    serving = [one for one in psutil.process_iter(["cmdline"]) if str(world.bank) in (one.info["cmdline"] or [])]
    [server] = set(serving) & set(psutil.Process().children())
    server.kill()
    world.stop()
    expect(page.locator("#toasts")).to_contain_text("The connection is lost")
    world.start(world.url.rpartition(":")[2])
    expect(page.locator("#toasts")).to_be_empty()
    expect(page.locator(".composer")).to_contain_text("Assay stopped while the agent was at work")
    assert at_rest()["cost_usd"] == pytest.approx(4 * 0.02)
    send("run wc -c copy.csv")
    expect(page.locator(".event.message").last).to_contain_text("7 copy.csv")
    assert at_rest()["error"] is None
    asked = next(one for one in world.model.requests if "wc -c copy.csv" in json.dumps(one.messages))
    assert "cat inputs" in asked.prompt and len(asked.tool_results) == 3
    total = member.ok("GET", f"{api}/events")["total"]
    shown = page.locator(".event").evaluate_all("items => items.map(item => item.id)")
    assert shown == [f"event-{number + 1}" for number in range(total)]

    with page.expect_event("load"):
        page.get_by_role("link", name="copy.csv").click()
    preview, composer = (page.locator(part).bounding_box() for part in ("#preview", ".composer"))
    assert composer["y"] >= preview["y"] + preview["height"]
    confirm(page, "Delete")
    expect(page.locator(".empty")).to_contain_text("No sessions yet")


def test_a_stream_that_is_dropped_after_every_message_misses_and_doubles_nothing(world):
    # Made before the model's thread looks for them, or each side could make its own.
    gates = [world.gates[f"count {step}"] for step in range(6)]
    session_id = world.new_session(world.author)
    world.author.ok("POST", f"/api/sessions/{session_id}/messages", json={"text": "count 6"})
    assert world.author.post(f"/api/sessions/{session_id}/messages", json={"text": "more"}).status_code == 409
    html, headers, connections = "", {}, 0
    while "Done:" not in html:
        with world.author.stream("GET", f"/sessions/{session_id}?live=1&after=0", headers=headers) as response:
            message = next(one for one in messages(response) if json.loads(one["data"])["events"])
        html += json.loads(message["data"])["events"]
        headers = {"Last-Event-ID": message["id"]}
        gates[min(connections, 5)].set()
        connections += 1
    total = world.author.ok("GET", f"/api/sessions/{session_id}/events")["total"]
    assert re.findall(r'id="event-(\d+)"', html) == [str(number + 1) for number in range(total)]
    assert connections > 6


def test_every_event_of_a_long_transcript_is_reachable(world, page):
    session_id = world.new_session(world.author)
    lines = [json.dumps({"kind": "message", "time": 0, "text": f"Line {number}."}) for number in range(450)]
    (world.assay.home / "sessions" / session_id / "events.jsonl").write_text("\n".join(lines) + "\n")
    world.sign_in(page, world.author, f"/sessions/{session_id}")
    expect(page.get_by_label("Message")).to_be_in_viewport()
    seen = set()
    for first in (250, 50, 0):
        expect(page.locator(".event").first).to_contain_text(f"Line {first}.")
        seen |= set(page.locator(".event p").all_text_contents())
        if first:
            page.get_by_role("link", name="Earlier").click()
            page.wait_for_url(re.compile(f"at={max(1, first - 199)}#"))
    assert len(seen) == 450
    later = world.author.ok("GET", f"/api/sessions/{session_id}/events", params={"after": 100})
    assert (later["events"][0]["sequence"], later["latest_sequence"], later["total"]) == (101, 300, 450)


def test_a_title_is_cut_even_where_the_message_has_no_spaces(world):
    assert world.say(world.author, world.new_session(world.author), "晶" * 100)["title"] == "晶" * 69 + "…"


def test_an_upload_stays_in_the_workspace(world):
    session_id = world.new_session(world.author)
    files = f"/api/sessions/{session_id}/files"
    assert world.author.post(files, files={"file": ("../../escaped", b"x")}).status_code == 400
    (world.assay.home / "sessions" / session_id / "workspace" / "inputs").symlink_to(world.outside.parent)
    assert world.author.post(files, files={"file": ("escaped", b"x")}).status_code == 400
    assert not list(world.outside.parent.rglob("escaped"))


def test_a_hidden_tab_learns_that_its_page_is_gone(world, new_page):
    session_id = world.new_session(world.author)
    page = world.sign_in(new_page(tolerate="status of 404"), world.author, f"/sessions/{session_id}")
    switch = """hidden => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    page.evaluate(switch, True)
    world.author.ok("DELETE", f"/api/sessions/{session_id}")
    page.evaluate(switch, False)
    expect(page.locator("#toasts")).to_contain_text("no longer updates")
