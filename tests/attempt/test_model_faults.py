import pytest

from control_plane.attempt.spec import Ending
from tests.support.model_server import PROVIDERS, ModelServer, Reply, bash
from tests.support.processes import GROWING_LIMITS

pytestmark = [pytest.mark.asyncio(loop_scope="session"), pytest.mark.parametrize("provider", PROVIDERS)]

KEY = "sk-planted-0123456789"


def in_order(*replies):
    remaining = iter(replies)
    return lambda request: next(remaining)


@pytest.mark.parametrize(
    "fault",
    [Reply(status=503, headers={"Retry-After": "0"}), Reply(drop=True), Reply(body={"error": "upstream is down"})],
    ids=["503", "dropped", "error with status 200"],
)
async def test_a_blip_costs_no_turn(play, provider, fault):
    result = await play(in_order(bash("echo x >> log; cat log"), fault, "Done."), provider)
    assert (result.outcome.ending, result.outcome.num_turns) == (Ending.FINISHED, 2)
    assert result.requests[1].body == result.requests[2].body
    assert result.requests[2].tool_results == ["x\n"]
    assert "Trying again" in result.texts("notice")[0]


async def test_waiting_as_asked_uses_none_of_the_agents_time(play, provider):
    for limit in GROWING_LIMITS:
        script = in_order(Reply(status=429, headers={"Retry-After": limit}), "Done.")
        result = await play(script, provider, timeout_seconds=limit)
        if result.outcome.ending == Ending.FINISHED:
            break
    assert result.outcome.ending == Ending.FINISHED
    assert result.events[-1].time - result.events[0].time >= limit > result.outcome.active_ms / 1000


async def test_retries_are_bounded_and_earlier_spend_is_kept(play, provider):
    result = await play([bash("true"), Reply(status=500, headers={"Retry-After": "0"})], provider, model_retries=2)
    assert (result.outcome.ending, result.outcome.usage.total_tokens) == (Ending.OUTAGE, 15)
    assert len(result.requests) == 1 + 3


@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        (Reply("Incorrect key", status=401), Ending.MODEL_REFUSED),
        (Reply("API key not valid.", status=400), Ending.MODEL_REFUSED),
        (Reply("No such model", status=404), Ending.MODEL_REFUSED),
        (Reply("insufficient_quota", status=429), Ending.MODEL_REFUSED),
        (Reply("Your credit balance is too low", status=400), Ending.MODEL_REFUSED),
        (Reply("This model's maximum context length is 8192 tokens", status=400), Ending.CONTEXT_FULL),
        (Reply("prompt is too long: 210000 tokens", status=400), Ending.CONTEXT_FULL),
        (Reply("The input token count exceeds the maximum number of tokens allowed", status=400), Ending.CONTEXT_FULL),
        (Reply("Something else", status=400), Ending.FAULT),
        (Reply("Come back tomorrow", status=429, headers={"Retry-After": "86400"}), Ending.MODEL_REFUSED),
    ],
)
async def test_what_waiting_cannot_mend_ends_at_once(play, provider, reply, ending):
    result = await play([reply], provider)
    assert (result.outcome.ending, len(result.requests)) == (ending, 1)
    assert reply.text in result.outcome.error


async def test_an_echoed_key_is_in_no_event_and_no_outcome(play, provider):
    script = in_order(
        Reply(f"Slow down, {KEY}", status=429, headers={"Retry-After": "0"}),
        bash(f"echo {KEY}", text=KEY),
        Reply(f"Incorrect key: {KEY}", status=401),
    )
    result = await play(script, provider, api_key=f"{KEY}\n")
    assert "Incorrect key: [API key]" in result.outcome.error
    assert not [item for item in (*result.events, result.outcome) if KEY in item.model_dump_json()]


async def test_a_placeholder_key_changes_no_answer(play, provider):
    assert (await play(["x = 1"], provider, api_key="1")).outcome.answer == "x = 1"


async def test_a_redirect_takes_the_key_nowhere(play, provider):
    with ModelServer(["Thanks."]) as other:
        script = [Reply(status=307, headers={"Location": f"{other.url()}/chat/completions"})]
        result = await play(script, provider, api_key=KEY)
    assert (result.outcome.ending, other.requests) == (Ending.MODEL_REFUSED, [])
