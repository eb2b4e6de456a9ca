"""`assay run` with both servers, the real agent and its sandbox, against a scripted model."""

import json
import signal

import psutil
import pytest

from tests.support.banks import question, simple_bank, write_question
from tests.support.model_server import PROVIDERS, ModelServer, Reply, bash, call
from tests.support.processes import alive, bench_server, eventually, with_model

KEY = "sk-planted-0123456789"
KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "gemini": "GEMINI_API_KEY"}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_agent_solves_a_question_on_each_providers_wire_format(served, tmp_path, provider):
    checks = {
        "answer": ("exact_match", {"value": 42}),
        "file": ("text_file_regex", {"value": {"filename": "out/sum.txt", "pattern": "^42$"}}),
        "note": ("artifact_exists", {"value": "notes.md"}),
    }
    bank = write_question(tmp_path / "bank", question("sum", checks), data={"terms.txt": "40 2"})
    script = [
        bash(
            "mkdir out; python -c \"import numpy; print(int(numpy.loadtxt('inputs/terms.txt').sum()))\" > out/sum.txt"
        ),
        call("write_file", {"path": "notes.md", "content": "Added up."}, cached_tokens=4),
        "The sum is 42.",
    ]
    with ModelServer(script) as model:
        campaign = served.json("run", "--bank", bank, *with_model(model, provider), **{KEY_VARIABLES[provider]: KEY})

    [attempt] = campaign["attempts"]
    assert (campaign["status"], attempt["score"], attempt["answer"]) == ("completed", 1, "The sum is 42.")
    assert attempt["usage"] == {
        "prompt_tokens": 30,
        "completion_tokens": 15,
        "total_tokens": 45,
        "cache_read_tokens": 4,
        "cache_write_tokens": 0,
        "reasoning_tokens": 0,
    }
    assert sorted(attempt["result"]["artifacts"]) == ["notes.md", "out/sum.txt"]
    assert all(KEY in str(request.headers) and request.provider == provider for request in model.requests)
    assert served.files_holding(KEY) == []
    assert served.json("show", campaign["campaign_id"]) == campaign
    assert served.json("list")["campaigns"][0]["result_summary"] == campaign["result_summary"]


def test_an_agent_reaches_no_bank_home_attempt_key_or_server(assay, tmp_path):
    bank = simple_bank(tmp_path / "bank", 2)
    assay("config", "set", "llm.api_key=stored-secret")

    def script(request):
        port = model.url("openai").split(":")[2].split("/")[0]
        probe = f"""
            echo mine > mark-of-$RANDOM
            cat {bank}/*/* {assay.home}/config.yaml {assay.home}/server.json; env; cat /proc/*/environ
            find / -path /proc -prune -o -print > /tmp/all 2>/dev/null
            echo found: $(grep -E '/(question.yaml|evaluations.db)$' /tmp/all) .
            echo marks: $(grep -c /mark-of- /tmp/all)
            (echo > /dev/tcp/127.0.0.1/{port}) 2>/dev/null && echo network: open || echo network: closed
        """
        return bash(probe) if request.turn == 0 else "42"

    with ModelServer(script) as model:
        assay("run", "--bank", bank, "--parallel", 1, *with_model(model), OPENAI_API_KEY=KEY, PLANTED="in-the-parent")
    outputs = [request.body["messages"][-1]["content"] for request in model.requests if request.turn == 1]
    assert len(outputs) == 2 and assay.files_holding(KEY) == []
    for output in outputs:
        assert "found: ." in output and "marks: 1" in output and "network: closed" in output
        for secret in (KEY, "in-the-parent", "stored-secret", "6 * 7", "reference_answers", "TOKEN"):
            assert secret not in output


def test_a_separate_benchmark_server_needs_only_its_url(assay, tmp_path):
    with bench_server(tmp_path / "store", simple_bank(tmp_path / "bank", 2)) as bench, ModelServer(["42"]) as model:
        assay("config", "set", f"benchmark.server_url={bench.url}")
        first, second = assay.json("run", *with_model(model)), assay.json("run", "--agent", "noop")
        assert first["result_summary"]["passed"] == second["result_summary"]["scored"] == 2
        [token] = json.loads((assay.home / "benchmark-tokens.json").read_text()).values()
        assert len(bench.anonymous.ok("GET", "/sessions", headers={"X-API-Token": token})) == 2
        assert token not in str([first, [vars(request) for request in model.requests]])
        assert "owns the bank" in assay("run", "--agent", "reference", expect=2).stderr


def test_the_table_shows_results_and_no_escape_sequence(served, tmp_path):
    bank = simple_bank(tmp_path / "bank", 1)
    write_question(bank, question("crash"), private={"solution.py": r"raise SystemExit('\x1b[2J[bold]oops')"})
    done = served("run", "--bank", bank, "--agent", "reference", expect=1)
    assert "Score 0.500" in done.stdout and "2 of 2 attempts scored" in done.stdout and "(baseline)" in done.stdout
    assert "agent error" in done.stdout and "[bold]oops" in done.stdout and "\x1b" not in done.stdout


def test_a_bank_and_a_key_reach_a_server_that_was_started_without_them(served, tmp_path):
    bank = simple_bank(tmp_path / "bank")
    with ModelServer(["42"]) as model:
        assert served.json("run", "--bank", bank, *with_model(model), OPENAI_API_KEY=KEY)["attempts"][0]["passed"]
        write_question(bank, question("q0", {"value": ("exact_match", {"value": 43})}))
        assert not served.json("run", "--bank", bank, *with_model(model))["attempts"][0]["passed"]
    assert KEY in str(model.requests[0].headers) and KEY not in str(model.requests[-1].headers)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_resumes_without_repeating(assay, tmp_path, stop):
    def script(request):
        held = "Prompt of q1" in str(request.body) and request.turn == 0 and not released
        return bash("touch started; sleep 600") if held else "42"

    released = False
    bank = simple_bank(tmp_path / "bank", 3)
    with ModelServer(script) as model:
        with assay.background("run", "--bank", bank, "--parallel", 1, *with_model(model)) as run:
            eventually(lambda: list(assay.home.glob("evaluations/*/*/workspace/started")))
            family = psutil.Process(run.pid).children(recursive=True)
            run.send_signal(stop)
            _, advice = run.communicate()
        eventually(lambda: not any(map(alive, family)))
        assert stop == signal.SIGKILL or "assay resume" in advice

        released, calls = True, len(model.requests)
        [paused] = assay.json("list")["campaigns"]
        assert paused["status"] == "paused" and len(model.requests) == calls
        campaign = assay.json("resume", paused["campaign_id"])
    assert [attempt["usage"]["total_tokens"] for attempt in campaign["attempts"]] == [15, 30, 15]
    assert campaign["result_summary"]["passed"] == 3


def test_a_refused_key_pauses_without_a_zero(served, tmp_path):
    def script(request):
        spent = "Prompt of q" in str(request.body) and "new-key" not in str(request.headers)
        return Reply("Incorrect API key", status=401) if spent else "42"

    with ModelServer(script) as model:
        arguments = ["run", "--bank", simple_bank(tmp_path / "bank", 9), "--parallel", 2, *with_model(model)]
        paused = served.json(*arguments, expect=1, OPENAI_API_KEY="old-key")
        assert (paused["status"], paused["result_summary"]["scored"]) == ("paused", 0)
        assert "Incorrect API key" in paused["error"] and len(model.requests) <= 4
        assert served.json("resume", paused["campaign_id"], OPENAI_API_KEY="new-key")["result_summary"]["passed"] == 9


def test_a_wide_campaign_grades_every_attempt_and_lists_only_the_first_failures(assay, tmp_path):
    bank = simple_bank(tmp_path / "bank", 3)
    printed = assay("run", "--agent", "noop", "--bank", bank, "--repeats", 68, ASSAY_MAX_CONCURRENCY=16).stdout
    assert "204 of 204 attempts scored" in printed and "4 attempts, the passed ones among them, are not" in printed
    assert "q1 #67" in printed and "q2 #67" not in printed
