import asyncio
import json

import pytest

from assay_core.submission import Usage
from control_plane.attempt.spec import Ending, Event
from tests.support.model_server import PROVIDERS, ModelServer, Reply, bash, call
from tests.support.processes import GROWING_LIMITS

pytestmark = pytest.mark.asyncio(loop_scope="session")
each_provider = pytest.mark.parametrize("provider", PROVIDERS)


@each_provider
async def test_an_attempt_works_in_its_workspace_and_answers(play, provider):
    script = [bash("mkdir out; echo 42 > out/a.txt", text="Let me see."), bash("cat out/a.txt"), "It is 42."]
    result = await play(script, provider, api_key="key-of-this-test", inputs=["inputs/POSCAR"], instruction="Be {x}.")

    outcome, request = result.outcome, result.requests[-1]
    assert (outcome.ending, outcome.answer, outcome.num_turns) == (Ending.FINISHED, "It is 42.", 3)
    assert outcome.artifacts == ["out/a.txt"]
    assert [(c.step, c.tool_name, c.succeeded) for c in outcome.tool_calls] == [(1, "bash", True), (2, "bash", True)]
    assert [event.kind for event in result.events] == [
        *("user", "model_call", "message", "tool_call", "tool_result"),
        *("model_call", "tool_call", "tool_result", "model_call", "message"),
    ]
    assert request.tool_results == result.texts("tool_result") == ["[no output]", "42\n"]
    assert request.prompt == result.events[0].text
    assert "Find it." in request.prompt and "inputs/POSCAR" in request.prompt
    assert "key-of-this-test" in str(request.headers)
    assert "scripted" in request.body.get("model", request.path)
    assert "Be {x}." in json.dumps(request.body)
    assert all(name in json.dumps(request.body["tools"]) for name in ("bash", "read_file", "write_file", "edit_file"))


@each_provider
async def test_cached_and_reasoning_tokens_count_once(play, provider):
    tokens = {"prompt_tokens": 100, "cached_tokens": 60, "completion_tokens": 30, "reasoning_tokens": 20}
    result = await play([bash("true", **tokens), Reply("Done.", **tokens)], provider)

    expected = Usage(
        prompt_tokens=200, completion_tokens=60, total_tokens=260, cache_read_tokens=120, reasoning_tokens=40
    )
    assert result.outcome.usage == expected
    assert sum((event.usage for event in result.events if event.kind == "model_call"), Usage()) == expected


@pytest.mark.parametrize("provider", ["openai", "gemini"])
async def test_no_token_cap_is_sent_where_none_is_demanded(play, provider):
    body = (await play(["Done."], provider)).requests[0].body
    assert not [name for name in (*body, *body.get("generationConfig", ())) if "max" in name]


@pytest.mark.parametrize("provider", ["anthropic", "gemini"])
async def test_thoughts_are_recorded_but_are_never_the_answer(play, provider):
    result = await play([bash("true", text="42", thinking="Hm."), Reply(thinking="Or 41?")], provider)
    assert (result.outcome.ending, result.outcome.answer) == (Ending.FINISHED, "42")
    assert result.texts("thinking") == ["Hm.", "Or 41?"]


async def test_concurrent_attempts_keep_their_own_conversation_and_files(run):
    def script(request):
        return [bash(f"echo {request.prompt.split()[0]} >> mine"), bash("cat mine"), "".join(request.tool_results[1:])][
            request.turn
        ]

    with ModelServer(script) as server:
        results = await asyncio.gather(*(run(model=server.endpoint(), prompt=f"n{n}") for n in range(12)))
    assert [result.outcome.answer for result in results] == [f"n{n}" for n in range(12)]


@each_provider
async def test_calls_of_one_reply_run_in_order(play, provider):
    calls = [("bash", {"command": "sleep 0.1; echo first > a"}), ("read_file", {"path": "a"})]
    result = await play([Reply(calls=calls), "Done."], provider)
    assert result.requests[-1].tool_results == ["[no output]", "first\n"]
    assert [c.call_index for c in result.outcome.tool_calls] == [0, 1]


async def test_files_are_written_edited_and_read(play):
    path = "-a dir/it's $(here).txt"
    result = await play(
        [
            call("write_file", {"path": path, "content": "Å\r\nb\nb\nend"}),
            call("edit_file", {"path": path, "old_text": "b", "new_text": "c"}),
            call("edit_file", {"path": path, "old_text": "b\nb", "new_text": "c\nd"}),
            call("read_file", {"path": path, "start_line": 2, "line_count": 2}),
            call("read_file", {"path": "missing"}),
            bash("mkfifo pipe"),
            call("write_file", {"path": "pipe", "content": "x"}),
            "Done.",
        ]
    )
    assert (result.spec.folder / "workspace" / path).read_bytes() == "Å\r\nc\nd\nend".encode()
    assert [c.succeeded for c in result.outcome.tool_calls] == [True, False, True, True, False, True, False]
    assert "occurs 2 times" in result.texts("tool_result")[1]
    assert result.texts("tool_result")[3] == "c\nd\n"


async def test_file_tools_see_only_the_sandbox(play, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("classified")
    result = await play(
        [
            bash(f"ln -s {secret} link; echo public > own; ln -s own near"),
            *(call("read_file", {"path": path}) for path in (str(secret), "link", "../../secret", "near")),
            call("edit_file", {"path": "link", "old_text": "classified", "new_text": "changed"}),
            call("write_file", {"path": "link", "content": "changed"}),
            "Done.",
        ]
    )
    assert [c.succeeded for c in result.outcome.tool_calls] == [True, False, False, False, True, False, False]
    assert secret.read_text() == "classified"


@each_provider
async def test_broken_tool_calls_become_messages_to_the_model(play, provider):
    script = [call("fly", {}), call("bash", {"cmd": "ls"}), bash("a\0b"), bash("x" * 200_000), bash("exit 3"), "Done."]
    result = await play(script, provider)

    assert result.outcome.answer == "Done."
    expected = ["no tool 'fly'", "command: Field required", "NUL", "write_file", "[exit code 3]"]
    for text, part in zip(result.requests[-1].tool_results, expected, strict=True):
        assert part in text
    assert not any(c.succeeded for c in result.outcome.tool_calls)


@pytest.mark.parametrize(
    ("provider", "arguments"),
    [("openai", '{"command": "ls'), ("openai", ["ls"]), ("openai", "[" * 5000), ("anthropic", ["ls"])],
    ids=["bad JSON", "list", "deep", "anthropic list"],
)
async def test_arguments_that_are_no_object_are_reported_and_paid_for(play, provider, arguments):
    result = await play([call("bash", arguments), "Done."], provider)
    assert "not a valid JSON object" in result.requests[-1].tool_results[0]
    assert (result.outcome.answer, result.outcome.usage.total_tokens) == ("Done.", 30)


@pytest.mark.parametrize(
    "broken", [call("bash", ["ls"]), Reply(body={"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]})]
)
async def test_gemini_is_told_of_a_malformed_call(play, broken):
    result = await play(lambda request: "Done." if "could not be read" in str(request.body) else broken, "gemini")
    assert (result.outcome.answer, result.outcome.num_turns) == ("Done.", 2)


@each_provider
async def test_any_bytes_and_characters_end_as_valid_text(play, provider):
    script = [
        bash(r"printf 'a\377\0b' # " + "\ud800", text="\udfff"),
        call("bash", {"\ud800": float("nan")}),
        "x\ud800",
    ]
    result = await play(script, provider)
    assert result.outcome.answer == "x\ufffd"
    assert result.requests[-1].tool_results[0] == "a\ufffd\0b"


async def test_long_output_keeps_both_ends_and_says_that_it_was_cut(play):
    (text,) = (await play([bash("seq 1000000"), "Done."])).requests[-1].tool_results
    assert text.startswith("1\n2\n") and text.endswith("1000000\n")
    assert "output cut" in text and len(text) < 17_000


async def test_endless_output_is_stopped(play):
    (text,) = (await play([bash("yes"), "Done."])).requests[-1].tool_results
    assert "stopped after 256 MiB" in text and len(text) < 17_000


@each_provider
async def test_the_turn_limit_keeps_what_the_agent_left(play, provider):
    result = await play([bash("echo x >> log", text="So far 41.")], provider, max_turns=3)
    outcome = result.outcome
    assert (outcome.ending, outcome.answer, outcome.artifacts) == (Ending.TURN_LIMIT, "So far 41.", ["log"])
    assert outcome.num_turns == len(result.requests) == len(outcome.tool_calls) == 3


async def test_an_answer_on_the_last_turn_is_not_a_limit(play):
    assert (await play([bash("true"), "42"], max_turns=2)).outcome.ending == Ending.FINISHED


@each_provider
@pytest.mark.parametrize("reply", [Reply("It is", cut=True), Reply(cut=True), bash("touch half", cut=True)])
async def test_a_cut_reply_is_flagged_and_its_calls_do_not_run(play, provider, reply):
    outcome = (await play([reply], provider)).outcome
    assert (outcome.ending, outcome.answer, outcome.artifacts) == (Ending.REPLY_CUT, reply.text, [])
    assert outcome.usage.total_tokens == 15


@each_provider
async def test_an_empty_reply_ends_the_attempt(play, provider):
    outcome = (await play([Reply()], provider)).outcome
    assert (outcome.ending, outcome.answer, outcome.num_turns) == (Ending.FINISHED, "", 1)


async def test_a_timeout_ends_every_process_and_keeps_the_spend(play, sleepers):
    for limit in GROWING_LIMITS:
        outcome = (await play([bash(sleepers.command)], timeout_seconds=limit)).outcome
        assert sleepers.count() == 0
        if outcome.artifacts:
            break
    assert (outcome.ending, outcome.usage.total_tokens, outcome.artifacts) == (Ending.TIMED_OUT, 15, ["up"])
    assert [(c.tool_name, c.succeeded) for c in outcome.tool_calls] == [("bash", False)]


@each_provider
async def test_a_model_that_is_silent_until_the_time_limit_is_an_outage(play, provider):
    for limit in GROWING_LIMITS:
        outcome = (await play([Reply("Late.", delay=600)], provider, timeout_seconds=limit)).outcome
        if outcome.ending != Ending.TIMED_OUT:
            break
    assert outcome.ending == Ending.OUTAGE and "stayed silent" in outcome.error


async def test_an_agent_that_used_its_time_itself_times_out_even_in_a_model_call(play):
    earlier = Event(kind="notice", time=0, duration_ms=599_500)
    assert (await play([Reply("Late.", delay=60)], history=[earlier])).outcome.ending == Ending.TIMED_OUT


async def test_a_sandbox_fault_ends_the_attempt_and_never_reaches_the_model(play, tmp_path):
    def script(request):
        (tmp_path / "broken" / "home").rmdir()
        return bash("true")

    result = await play(script, folder=tmp_path / "broken")
    assert (result.outcome.ending, len(result.requests)) == (Ending.FAULT, 1)
    assert "The sandbox failed" in result.outcome.error
