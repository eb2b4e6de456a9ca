"""The built-in agent goes on from its log."""

import time
from contextlib import closing

import pytest

from control_plane.attempt.spec import Ending, Event
from control_plane.attempt.transcript import CUT_OFF
from control_plane.records.event_log import EventLog
from control_plane.records.transcripts import read_events
from tests.support.model_server import PROVIDERS, ModelServer, Reply, bash

pytestmark = pytest.mark.asyncio(loop_scope="session")

TWO_CALLS = [("bash", {"command": f"echo {word} | tee -a ledger"}) for word in ("one", "two")]
SCRIPT = [Reply("First.", TWO_CALLS, thinking="Hm."), bash("echo three | tee -a ledger"), Reply("42", thinking="So.")]


def logged(path, events, tail=b""):
    """The history that is read back from a log of these events and this tail."""
    with closing(EventLog(path)) as log:
        for event in events:
            log.append(event)
    path.write_bytes(path.read_bytes() + tail)
    with closing(EventLog(path)) as log:
        return log.history()


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_log_torn_at_any_line_goes_on_without_repeating_a_call_or_a_command(run, tmp_path, provider):
    with ModelServer(SCRIPT) as server:
        whole = await run(model=server.endpoint(provider))
        bodies = [request.body for request in server.requests]
        for count, torn in enumerate([*whole.events[1:], whole.events[0]], 1):
            history = logged(tmp_path / f"{count}.jsonl", whole.events[:count], torn.model_dump_json().encode()[:30])
            assert history == whole.events[:count]
            server.requests.clear()
            result = await run(model=server.endpoint(provider), history=history)

            outcome, paid = result.outcome, sum(event.kind == "model_call" for event in history)
            assert (outcome.ending, outcome.answer, outcome.usage) == (Ending.FINISHED, "42", whole.outcome.usage)
            assert [request.turn for request in server.requests] == list(range(paid, 3))
            assert [event.kind for event in history + result.events] == [event.kind for event in whole.events]
            words, asked = ["one\n", "two\n", "three\n"], [0, 2, 3, 3][paid]
            ledger = result.spec.folder / "workspace" / "ledger"
            assert (ledger.read_text() if ledger.exists() else "") == "".join(words[asked:])
            answered = sum(event.kind == "tool_result" for event in history)
            if paid < 3:
                told = words[:answered] + [CUT_OFF] * (asked - answered) + words[asked:]
                assert server.requests[-1].tool_results == told
            if answered == asked:
                assert [request.body for request in server.requests] == bodies[paid:]


@pytest.mark.parametrize(("provider", "signature"), [("anthropic", "signed"), ("gemini", "c2lnbmVk_-8=")])
async def test_thinking_signatures_go_back_to_the_model(play, tmp_path, provider, signature):
    first = bash("true", thinking="Hm.")
    if provider == "gemini":
        part = {"functionCall": {"name": "bash", "args": {"command": "true"}}, "thoughtSignature": signature}
        first = Reply(body={"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})
    before = await play([first, Reply(status=401)], provider)
    after = await play([first, "42"], provider, history=logged(tmp_path / "log", before.events))
    [request] = after.requests
    assert signature in str(request.body) and request.body == before.requests[1].body


async def test_turns_and_time_are_not_given_anew(play):
    before = await play([bash("true"), Reply(status=401)])
    after = await play(["42"], history=before.events, max_turns=1)
    assert (after.outcome.ending, after.requests) == (Ending.TURN_LIMIT, [])
    before.events[1].duration_ms = 600_000
    assert (await play([bash("sleep 600")], history=before.events)).outcome.ending == Ending.TIMED_OUT


async def test_a_cut_reply_stays_cut(play):
    before = await play([bash("touch ran", text="Half", cut=True)])
    after = await play(["42"], history=before.events[:2])
    assert (after.outcome.ending, after.outcome.answer, after.requests) == (Ending.REPLY_CUT, "Half", [])


async def test_no_command_runs_before_its_call_is_on_record(executor, make_spec):
    def full_disk(event):
        if event.kind == "model_call":
            # Time enough for a worker that did not wait to run the command.
            time.sleep(1)
            raise OSError("No space left")

    with ModelServer([bash("touch ran")]) as server, pytest.raises(OSError, match="No space"):
        await executor.run(spec := make_spec(model=server.endpoint()), full_disk)
    assert not (spec.folder / "workspace" / "ran").exists()


async def test_a_log_garbled_by_a_power_cut_is_read_up_to_the_damage(tmp_path):
    event = Event(kind="user", time=1, text="Hello")
    path = tmp_path / "log"
    assert logged(path, [event], b"\0\0\0\n" + event.model_dump_json().encode() + b"\n") == [event]
    assert logged(path, [event]) == [event, event]

    path.write_bytes(path.read_bytes() + b"\0\0\0\n")
    assert read_events(path, 0, 10).total == 2
    logged(path, [event])
    assert [one.event for one in read_events(path, 0, 10).events] == [event] * 3
