"""The `mat-bench` command: `serve`'s flags, the selection file, `list`, `questions` and `token`."""

import socket

import pytest

from bench_server.cli import flags
from bench_server.cli.main import build_parser
from tests.jury.scripts import says
from tests.support.banks import question, write_question
from tests.support.model_server import ModelServer
from tests.support.processes import BenchApi, bench_server

BANK = ["--question-bank-dir", "bank"]


@pytest.fixture(autouse=True)
def bank(tmp_path):
    for document in (
        question("a", domain="alloy", tags=["dft", "bulk"]),
        question("b", domain="battery", tags=["dft"], capabilities=["data_handling"]),
        question("c", domain="battery", task_type="end_to_end_research"),
    ):
        write_question(tmp_path / "bank", document)
    return tmp_path / "bank"


@pytest.fixture
def selection_file(tmp_path):
    (tmp_path / ".matbench").mkdir()
    return tmp_path / ".matbench/questions.yaml"


def listed(mat_bench, *arguments):
    return "".join(line.split()[0] for line in mat_bench("list", *BANK, *arguments).out.splitlines())


@pytest.mark.parametrize(
    ("arguments", "ids"),
    [
        ("", "abc"),
        ("--questions c a", "ac"),
        ("--capability data_handling", "b"),
        ("--task-type simulation --domain battery", "b"),
        ("--domain alloy battery --limit 2", "ab"),
        ("--tags dft bulk", "a"),
        ("--exclude-questions a --limit 1", "b"),
        ("--exclude-capability data_handling", "ac"),
        ("--exclude-task-type simulation", "c"),
        ("--exclude-domain battery", "a"),
        ("--exclude-tags bulk other", "bc"),
    ],
)
def test_filters(mat_bench, arguments, ids):
    assert listed(mat_bench, *arguments.split()) == ids


def test_flags_replace_what_the_file_includes_and_add_to_what_it_excludes(mat_bench, selection_file, tmp_path):
    selection_file.write_text("enabled_questions:\ndisabled_questions: [c]\ninclude:\n  domain: alloy\n  tags:\n")
    assert listed(mat_bench) == "a"
    assert listed(mat_bench, "--domain", "battery") == "b"
    (tmp_path / "other.yaml").write_text("exclude: {tags: [dft]}")
    assert listed(mat_bench, "--question-config", "other.yaml") == "c"


@pytest.mark.parametrize(
    ("text", "words"),
    [("enabled: [a]", "enabled"), ("limit: -1", "limit"), ("- a", "key: value"), ("limit: 1\n\tx: [", "line 2")],
)
def test_a_bad_selection_file_is_named(mat_bench, selection_file, text, words):
    selection_file.write_text(text)
    mat_bench("questions", "validate", *BANK, fails=words)
    mat_bench("list", *BANK, fails=str(selection_file))


def test_questions_edits_the_file_and_keeps_its_comments(mat_bench, selection_file):
    selection_file.write_text("# For the workshop.\nlimit: 5\n")
    for action, ids in [
        ("disable b", "ac"),
        ("set-enabled a", "a"),
        ("enable b", "ab"),
        ("disable a", "b"),
        ("clear-enabled", "bc"),
        ("validate", "bc"),
    ]:
        assert f"selects {len(ids)} of 3" in mat_bench("questions", *action.split(), *BANK).out
        assert listed(mat_bench) == ids
    states = [line.split()[0] for line in mat_bench("questions", "list", *BANK).out.splitlines()]
    assert states == ["disabled", "enabled", "enabled"]
    before = selection_file.read_text()
    for action, words in [("enable z", "No bank has"), ("disable z", "No bank has"), ("disable b c", "empty")]:
        mat_bench("questions", *action.split(), *BANK, fails=words)
    assert selection_file.read_text() == before and before.startswith("# For the workshop.\nlimit: 5\n")


def test_a_file_that_names_a_vanished_question_can_be_mended(mat_bench, selection_file, bank):
    selection_file.write_text("disabled_questions: [gone]")
    assert len(mat_bench("questions", "list", *BANK, fails="gone").out.splitlines()) == 3
    mat_bench("questions", "enable", "gone", *BANK)
    write_question(bank, question("broken", domain="cooking"))
    assert "broken is left out" in mat_bench("questions", "disable", "broken", *BANK).err
    assert listed(mat_bench) == "abc"


def test_the_default_bank_is_the_starter_bank(mat_bench):
    assert "eos_fit" in mat_bench("list").out and "eos_fit" not in mat_bench("list", *BANK).out
    assert listed(mat_bench, "--with-starter-bank", "--questions", "a", "eos_fit") == "aeos_fit"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--questions z", "No bank has the question z"),
        ("--domain polymer", "empty"),
        ("--limit 0", "empty"),
        ("--domain cooking", "domain"),
        ("--question-config nothing.yaml", "nothing.yaml"),
        ("--question-bank-dir nothing", "nothing"),
        ("--question-bank-dir copy", "both have a question a"),
        ("--env-file nothing.env", "--env-file"),
    ],
)
def test_serve_refuses_to_start(mat_bench, tmp_path, arguments, words):
    write_question(tmp_path / "copy", question("a"))
    mat_bench("serve", "--port", 0, *BANK, *arguments.split(), fails=words)


def test_a_busy_port_and_a_bad_log_level_are_named(mat_bench, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        mat_bench("serve", "--host", "127.0.0.1", "--port", taken.getsockname()[1], fails="already in use")
    (tmp_path / "config.yaml").write_text("server: {log_level: stored}\nlog_level: info")
    mat_bench("serve", "--port", 0, "--store-dir", ".", fails="'stored' is no log level")
    monkeypatch.setenv("MAT_BENCH_LOG_LEVEL", "exported")
    mat_bench("serve", "--port", 0, "--store-dir", ".", fails="'exported' is no log level")


def test_grading_flags_reach_the_options(mat_bench, tmp_path):
    def options(text):
        return flags.grading_options(build_parser().parse_args(["serve", *text.split()]), tmp_path, {})

    assert build_parser().parse_args(["serve"]).host == "127.0.0.1" and options("").checkcif_url is None
    given = options("--grading-workers 2 --parallel-checklist-workers 3 --verifier-timeout 5 --enable-checkcif URL")
    assert (given.grading_workers, given.parallel_checklist_workers, given.verifier_timeout) == (2, 3, 5)
    assert given.checkcif_url == "URL"


def test_a_server_obeys_its_flags_its_files_and_a_token_made_while_it_runs(mat_bench, bank, tmp_path):
    write_question(bank, question("judged", {"sound": ("llm_binary_judge", None)}))
    (tmp_path / "choice.yaml").write_text("disabled_questions: [a]")
    arguments = ["--question-config", "choice.yaml", "--exclude-questions", "b", "--log-level", "DEBUG"]
    with ModelServer(says("pass")) as judge:
        (tmp_path / ".env").write_text(f"MAT_BENCH_LLM_BASE_URL={judge.url('openai')}\nMAT_BENCH_LLM_API_KEY=stored")
        arguments += ["--llm-judge", "anthropic/wise"]
        with bench_server(tmp_path / "store", bank, flags=arguments, MAT_BENCH_LLM_API_KEY="exported") as bench:
            api = BenchApi(bench.url, mat_bench("token", "--store-dir", "store").out.strip())
            assert [entry["id"] for entry in api.ok("GET", "/questions")] == ["c", "judged"]
            assert api.ok("GET", "/question-banks/bank")["question_ids"] == api.open_run()["question_ids"]
            assert api.post("/runs", params=api.open_run(), json={"question_ids": ["a"]}).status_code == 422
            assert api.grade("judged", "Because.")["passed"]
    [request] = judge.requests
    assert (request.body["model"], request.headers["authorization"]) == ("anthropic/wise", "Bearer exported")
    assert "GET /bench/questions" in (tmp_path / "store/logs/api-server.log").read_text()
