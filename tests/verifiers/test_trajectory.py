import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bench_server.grading.verifiers.registry import UnusableReference


def call(tool_name, observation="", succeeded=True, **args):
    return {"tool_name": tool_name, "args": args, "observation_excerpt": observation, "succeeded": succeeded}


@pytest.mark.parametrize(
    ("value", "right", "wrong"),
    [
        ("lookup", call("lookup"), call("lookup_all")),
        (["lookup", "search"], call("search", succeeded=False), call("bash", command="search")),
        ({"tool_name": "lookup|search", "successful_only": True}, call("search"), call("search", succeeded=False)),
    ],
)
def test_tool_called(grade_route, value, right, wrong):
    assert grade_route("tool_called", value, [call("read_file"), right]).passed is True
    assert grade_route("tool_called", value, [call("read_file"), wrong]).passed is False
    assert grade_route("tool_called", value).passed is False


@pytest.mark.parametrize(
    ("value", "tolerance", "right", "wrong"),
    [
        (520, None, "520.0", 5200),
        (520, 10, 530, 530.5),
        (520, 10, 510, "NaN"),
        (520, 10, 520, 10**400),
        (0, None, 0.0, False),
        (True, None, "True", 1),
        ("mp-149", None, "mp-149", "mp-1490"),
        ("001", None, "001", 1),
        (12345678901234567891, None, "12345678901234567891", 12345678901234567892),
        ([4, 4, 1], 0.5, [4, 4.5, 1], [4, 1, 4]),
        ({"a": 1, "b": 2}, None, {"b": 2.0, "a": 1}, {"a": 1}),
        ({"contains": [["phonopy", "phono3py"], 300]}, None, "phono3py --tmax 300", "phonopy --tmax 3000"),
        ({"contains": "ase"}, None, "python -m ase gui", "ls database"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_tool_args_match(grade_route, value, tolerance, right, wrong):
    def passes(*calls):
        return grade_route("tool_args_match", value, calls, tool_name="a|b", tool_arg="x", tolerance=tolerance).passed

    assert passes(call("a", x=wrong), call("b", x=right)) is True
    assert passes(call("a", x=wrong)) is False
    assert passes(call("c", x=right), call("a", y=right)) is False


@pytest.mark.parametrize(
    ("observations", "passed"),
    [
        (["prose", '{"other": 1}', '{"gap": 1.13}', '{"gap": 9}'], True),
        (['{"gap": 1.12}\n[stderr]\na warning'], True),
        (['{"gap": 1.12, "log": "cut in the midd'], True),
        (['{"gap": 9}', '{"gap": 1.12}'], False),
        (['{"log": "", "gap": 1.12'], False),
        (['{"fit": {"gap": 1.12}}', '["gap"]'], False),
        (['{"gap": NaN}'], False),
        (['{"gap": ' + "[" * 5000], False),
    ],
)
def test_tool_observation_field(grade_route, observations, passed):
    calls = [call("other", '{"gap": 5}'), *(call("dft", text) for text in observations)]
    verdict = grade_route("tool_observation_field", 1.12, calls, tool_name="dft", tool_arg="gap", tolerance=0.01)
    assert verdict.passed is passed


@given(st.integers(0, 50), st.integers(10, 10**6))
def test_a_cut_observation_never_gives_a_cut_number(grade_route, length, number):
    calls = [call("t", json.dumps({"note": "text", "n": number, "m": 1})[:length])]
    assert grade_route("tool_observation_field", number // 10, calls, tool_arg="n").passed is False


@pytest.mark.parametrize(
    ("value", "passing"),
    [([1, 2], [1, 2]), ({"max": 1}, [0, 1]), ({"min": 2}, [2, 3]), ([0, 0], [0]), ({"min": 1, "tool_name": "u"}, [])],
)
def test_call_count_range(grade_route, value, passing):
    verdicts = [grade_route("call_count_range", value, [call("t")] * n, meta={"num_turns": 1}) for n in range(4)]
    assert [count for count, verdict in enumerate(verdicts) if verdict.passed] == passing


@pytest.mark.parametrize("value", [None, True, {"max": 0}])
def test_no_retries(grade_route, value):
    first, second = call("bash", command="ls", cwd="."), call("bash", command="pwd", cwd=".")
    assert grade_route("no_retries", value, [first, second, first]).passed is True
    assert grade_route("no_retries", value, meta={"num_turns": 1}).passed is True
    verdict = grade_route("no_retries", value, [second, first, call("bash", cwd=".", command="ls")])
    assert (verdict.passed, verdict.reason) == (False, "the same as the call before: call 3 (bash)")


def test_no_retries_may_allow_some(grade_route):
    assert grade_route("no_retries", {"max": 1}, [call("t")] * 2).passed is True
    assert grade_route("no_retries", {"max": 1}, [call("t")] * 3).passed is False


@pytest.mark.parametrize(
    ("calls", "passed"),
    [
        ([{"encut": 400, "k": 4, "out": "a"}, {"encut": "500", "k": 4.0, "out": "b"}], True),
        ([{"encut": 400, "k": 4}, {"encut": 500, "k": 6}], False),
        ([{"encut": 400}, {"encut": 500, "k": 6}], False),
        ([{"encut": 400}, {"encut": 400.0}], False),
        ([{"encut": 400}, {"encut": 500}, {}], False),
        ([{"encut": 400}], False),
    ],
)
@pytest.mark.parametrize("listed", [{}, {"expected_values": [500, 400]}])
def test_batch_single_variable_sweep(grade_route, calls, passed, listed):
    value = {"tool_name": "scf", "sweep_param": "encut", "exclude_params": ["out"]} | listed
    calls = [call("plot", encut=1), *(call("scf", **args) for args in calls)]
    assert grade_route("batch_single_variable_sweep", value, calls).passed is passed


def test_a_sweep_takes_exactly_the_listed_values(grade_route):
    def passes(*values):
        calls = [call("ls"), *(call("scf", encut=value) for value in values)]
        return grade_route("batch_single_variable_sweep", [300, 400, 500], calls, tool_arg="encut").passed

    assert (passes(500, 300, 400), passes(300, 400), passes(300, 400, 500, 600)) == (True, False, False)


@pytest.mark.parametrize(
    ("value", "beside"),
    [
        ({"k": 4}, {"tool_name": "scf", "tool_arg": "k, xc"}),
        ({"tool_name": "scf", "param_names": ["k", "xc"], "expected_constant": {"k": 4}}, {}),
        ({"expected_constant": 4}, {"tool_name": "scf|relax", "tool_arg": "k"}),
        (4, {"tool_arg": "k"}),
    ],
)
def test_batch_tool_args_constant(grade_route, value, beside):
    def passes(*meshes):
        calls = [call("scf", k=k, xc="pbe", encut=index) for index, k in enumerate(meshes)]
        return grade_route("batch_tool_args_constant", value, [call("ls"), *calls], **beside).passed

    assert (passes(4, "4"), passes(4, 6), passes(6, 6), passes(4)) == (True, False, False, False)


def test_an_absent_argument_is_not_constant(grade_route):
    assert grade_route("batch_tool_args_constant", None, [call("t")] * 2, tool_name="t", tool_arg="k").passed is False


@pytest.mark.parametrize(
    ("value", "right", "wrong"),
    [
        ({}, "a", "b"),
        ({"min_calls": 2, "max_calls": 3}, "abaa", "aaaa"),
        ({"pattern": "grouped", "tools": ["a", "b"]}, "abab", "aba"),
        ({"pattern": "grouped", "tools": ["a", "b"]}, "ab", "aabb"),
    ],
)
def test_batch_consistent_calls(grade_route, value, right, wrong):
    assert grade_route("batch_consistent_calls", value, list(map(call, right)), tool_name="a").passed is True
    assert grade_route("batch_consistent_calls", value, list(map(call, wrong)), tool_name="a").passed is False


@pytest.mark.parametrize("value", [100, {"max": 100}, {"budget": 100}])
@pytest.mark.parametrize(("spent", "passed"), [(1, True), (100, True), (101, False), (0, False)])
def test_budgets(grade_route, value, spent, passed):
    usage = {"input_tokens": spent // 2, "output_tokens": spent - spent // 2}
    assert grade_route("token_budget", value, meta={"usage": usage}).passed is passed
    assert grade_route("turn_budget", value, meta={"num_turns": spent}).passed is passed
    assert grade_route("duration_budget", value, duration_ms=spent).passed is passed


def test_the_budgets_of_a_real_question(corpus, grade_route):
    question = yaml.safe_load((corpus / "mat-bench/SIM_convex_hull_001_20260601/question.yaml").read_bytes())
    values = {reference["key"]: reference["value"] for reference in question["reference_answers"]}
    checks = [one for one in question["scoring_checklist"] if one["verify"].endswith(("_budget", "no_retries"))]

    def passing(excess):
        meta = {"num_turns": 10 + excess, "usage": {"total_tokens": 50_000 + excess}}
        calls, duration = [call("t")] * (1 + excess), 300_000 + excess
        return [grade_route(one["verify"], values[one["id"]], calls, duration, meta).passed for one in checks]

    assert (passing(0), passing(1)) == ([True] * 4, [False] * 4)


def test_a_low_total_does_not_hide_its_parts(grade_route):
    usage = {"prompt_tokens": 90, "completion_tokens": 20, "total_tokens": 5}
    verdict = grade_route("token_budget", 100, meta={"usage": usage})
    assert (verdict.passed, verdict.reason, verdict.expected) == (False, "tokens used: 110", "at most 100 tokens")


@pytest.mark.parametrize(
    ("verify", "value"), [("no_retries", None), ("call_count_range", [0, 5]), ("source_type_used", "model_only")]
)
def test_an_unreported_route_is_not_an_empty_one(grade_route, verify, value):
    assert grade_route(verify, value).passed is False
    assert grade_route(verify, value, meta={"num_turns": 1}).passed is True


def test_reasons_do_not_give_the_route_away(grade_route):
    calls = [call("scf", encut=300), call("scf", encut=400)]
    verdicts = [
        grade_route("tool_called", "secret", calls),
        grade_route("tool_args_match", "secret", calls, tool_arg="encut"),
        grade_route("batch_single_variable_sweep", [300, "secret"], calls, tool_arg="encut"),
        grade_route("batch_consistent_calls", {"pattern": "grouped", "tools": ["secret"]}, calls),
    ]
    assert all("secret" in v.expected and "secret" not in v.reason and v.passed is False for v in verdicts)


@pytest.mark.parametrize(
    ("verify", "value", "cause"),
    [
        ("tool_called", [], "tool_name"),
        ("tool_args_match", 1, "tool_arg"),
        ("tool_args_match", {"tool_arg": "x", "expected": None}, "a value or contains"),
        ("event_type_called", "dancing", "script_execution"),
        ("source_type_used", [], "sources"),
        ("call_count_range", 3, "low, high"),
        ("call_count_range", [3, 1], "min must not exceed max"),
        ("call_count_range", {}, "give a max"),
        ("batch_single_variable_sweep", {"sweep_param": "x", "expected_values": [1, 1.0]}, "two or more"),
        ("batch_tool_args_constant", {}, "tool_arg"),
        ("batch_consistent_calls", {"pattern": "grouped"}, "needs tools"),
        ("turn_budget", {"limit": 5}, "max"),
        ("token_budget", 0, "greater than or equal to 1"),
    ],
)
def test_an_unusable_route_is_refused(grade_route, verify, value, cause):
    with pytest.raises(UnusableReference, match=cause):
        grade_route(verify, value)
