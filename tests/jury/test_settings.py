import json

import pytest

from assay_core.errors import InvalidInput
from bench_server.judges import configured_judges

URL = "http://127.0.0.1:9/v1"
KEYS = {"OPENAI_API_KEY": "o-key", "ANTHROPIC_API_KEY": "a-key", "GOOGLE_API_KEY": "g-key"}


def seats(*flags, **variables):
    judges = configured_judges(flags, variables)
    return [(judge.endpoint.model, judge.endpoint.base_url, judge.endpoint.api_key) for judge in judges]


def panel(*entries):
    return {"MAT_BENCH_JUDGES": json.dumps(entries)}


def test_a_key_alone_seats_no_judge():
    assert seats(MAT_BENCH_LLM_JUDGE=" ", **KEYS) == []


def test_each_provider_gets_its_own_key():
    assert seats("openai/a, anthropic/b", "gemini/c", **KEYS) == [
        ("openai/a", None, "o-key"),
        ("anthropic/b", None, "a-key"),
        ("gemini/c", None, "g-key"),
    ]


def test_flags_come_before_the_list_and_the_list_before_single_names():
    variables = KEYS | {"MAT_BENCH_LLM_MODEL": "model"}
    assert seats(**variables)[0][0] == "openai/model"
    variables["MAT_BENCH_LLM_JUDGE"] = "openai/judge"
    assert seats(**variables)[0][0] == seats(**variables, **panel())[0][0] == "openai/judge"
    variables |= panel({"model": "gemini/listed"})
    assert seats(**variables) == [("gemini/listed", None, "g-key")]
    assert seats("openai/flag", **variables) == [("openai/flag", None, "o-key")]


def test_a_gateway_gets_the_whole_name_as_in_mat_bench():
    (judge,) = configured_judges(["anthropic/b"], {"MAT_BENCH_LLM_BASE_URL": URL, "MAT_BENCH_LLM_API_KEY": "k"})
    assert (judge.name, judge.endpoint.provider, judge.endpoint.name) == ("anthropic/b", "openai", "anthropic/b")
    assert (judge.endpoint.base_url, judge.endpoint.api_key) == (URL, "k")


def test_a_providers_key_never_goes_to_another_server():
    assert seats("a", MAT_BENCH_LLM_BASE_URL=URL, **KEYS) == [("openai/a", URL, None)]
    assert seats(**panel({"model": "openai/a", "base_url": URL, "api_key": None}), **KEYS) == [("openai/a", URL, None)]


def test_a_listed_key_does_not_follow_the_environments_url():
    listed = panel({"model": "openai/a", "api_key": "own"}, {"model": "openai/b"})
    assert seats(**listed, **KEYS, OPENAI_BASE_URL=URL) == [("openai/a", None, "own"), ("openai/b", URL, "o-key")]


@pytest.mark.parametrize("first", ["openai/a", "a"])
def test_the_shared_key_is_not_shown_to_two_providers(first):
    assert seats(first, MAT_BENCH_LLM_API_KEY="shared", **KEYS)[0][2] == "shared"
    assert [key for *_, key in seats(first, "anthropic/b", MAT_BENCH_LLM_API_KEY="shared", **KEYS)] == [
        "o-key",
        "a-key",
    ]


@pytest.mark.parametrize(
    ("flags", "variables", "words"),
    [
        (["anthropic/b"], {}, "ANTHROPIC_API_KEY.*MAT_BENCH_LLM_BASE_URL"),
        ([], panel({"model": "gemini/c"}), "GEMINI_API_KEY.*api_key"),
        (["openai/"], KEYS, "names no model"),
        (["a"], {"MAT_BENCH_LLM_BASE_URL": "localhost:9"}, "no URL"),
        (["a"], KEYS | {"MAT_BENCH_LLM_TIMEOUT": "soon"}, "MAT_BENCH_LLM_TIMEOUT"),
        (["a"], KEYS | {"MAT_BENCH_LLM_TEMPERATURE": "nan"}, "MAT_BENCH_LLM_TEMPERATURE"),
        ([], {"MAT_BENCH_JUDGES": '[{"api_key": "hush-hush"'}, "MAT_BENCH_JUDGES cannot be read"),
        ([], panel({"model": "openai/a", "baseurl": URL, "api_key": "hush-hush"}), "baseurl"),
        ([], panel({"model": "a", "api_key": "hush-hush"}), "openai/NAME"),
    ],
)
def test_a_bad_setting_is_named_and_no_key_is_quoted(flags, variables, words):
    with pytest.raises(InvalidInput, match=words) as refusal:
        configured_judges(flags, variables)
    assert "hush-hush" not in str(refusal.value)
