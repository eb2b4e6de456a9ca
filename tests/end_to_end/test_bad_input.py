"""Each mistake gives one line with its fix, before any model call."""

import socket

import pytest

from tests.support.banks import simple_bank
from tests.support.model_server import ModelServer
from tests.support.processes import bench_server, reserved_port, with_model


@pytest.fixture
def model():
    with ModelServer(["42"]) as server:
        yield server
    assert server.requests == server.checks == []


def message(done):
    [line] = done.stderr.splitlines()
    assert done.stdout == ""
    return line


def test_unknown_question(served, model, tmp_path):
    before = served.json("list")
    arguments = ["run", "--bank", simple_bank(tmp_path / "bank", 1, "lattice"), *with_model(model)]
    assert "Did you mean lattice0?" in message(served(*arguments, "--questions", "latice0", expect=2))
    assert served.json("list") == before


def test_empty_selection(served, model, tmp_path):
    assert "selection is empty" in message(served("run", "--questions", " ,", *with_model(model), expect=2))
    (tmp_path / "empty").mkdir()
    assert "has no questions" in message(served("run", "--bank", tmp_path / "empty", *with_model(model), expect=2))


def test_missing_key_or_model(served):
    assert "Set ANTHROPIC_API_KEY" in message(served("run", "--model", "anthropic/some-model", expect=2))
    assert "openai/NAME" in message(served("run", "--model", "gpt-5", expect=2))
    assert "--model" in message(served("run", expect=2))


@pytest.mark.parametrize(("flag", "other"), [("--port", "--bench-port"), ("--bench-port", "--port")])
def test_busy_port(assay, flag, other):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        line = message(assay("serve", flag, taken.getsockname()[1], other, 0, expect=2))
    assert "already in use" in line and f"with {flag}" in line


def test_unreachable_benchmark_server(assay, model):
    with reserved_port() as port:
        url = f"http://127.0.0.1:{port}/bench"
        line = message(assay("run", *with_model(model), expect=1, MAT_BENCH_SERVER_URL=url))
    assert f"Cannot reach the benchmark server at {url}" in line


def test_url_without_bench_and_server_without_registration(served, model, tmp_path):
    with bench_server(tmp_path / "store", simple_bank(tmp_path / "bank"), flags=[]) as bench:

        def run(url, token=""):
            served("config", "set", f"benchmark.server_url={url}", f"benchmark.token={token}")
            return message(served("run", *with_model(model), expect=1))

        assert f"benchmark.server_url={bench.url}" in run(bench.url.removesuffix("/bench"))
        assert "--allow-token-registration" in run(bench.url)
        assert "does not accept our token" in run(bench.url, token="wrong")


def test_unknown_campaign_and_broken_settings(assay):
    assert "assay list" in message(assay("show", "abcdef", expect=2))
    (assay.home / "config.yaml").write_text("max_concurrency: 4\nbenchmark: [\n")
    assert "config.yaml, line 3" in message(assay("list", expect=2))


def test_a_second_control_plane_on_one_home(plane):
    assert plane.url in message(plane.assay("serve", "--port", 0, "--bench-port", 0, expect=1))
