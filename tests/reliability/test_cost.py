import pytest
from pytest import approx

from assay_core.submission import Usage
from control_plane.prices import Prices
from control_plane.settings import Price
from tests.jury.scripts import says
from tests.reliability.lab import names
from tests.support.model_server import ModelServer, Reply, bash

NO_USAGE = Reply(prompt_tokens=0, completion_tokens=0, calls=[("bash", {"command": "true"})])


def test_cached_tokens_are_priced_apart_and_the_judges_share_stands_apart(lab):
    lab.judge_by(says("pass"))
    with ModelServer([Reply("42", cached_tokens=4, reasoning_tokens=2)]) as model:
        campaign = lab.run(model, ["q0", "j0"])
    summary, each = campaign["result_summary"], (6 * 1000 + 4 * 100 + 5 * 2000) / 1e6
    assert [attempt["cost_usd"] for attempt in campaign["attempts"]] == approx([each, each])
    assert (summary["usage"]["cache_read_tokens"], summary["usage"]["reasoning_tokens"]) == (8, 4)
    assert (summary["usage"]["total_tokens"], summary["judge_tokens"]) == (30, 15)
    assert (summary["cost_usd"], summary["judge_cost_usd"]) == approx((2 * each, 0.2))


def test_an_unknown_price_is_not_zero_and_allows_no_cap(lab):
    with ModelServer(["42"]) as model:
        assert "prices.openai/unheard-of.input" in lab.refusal(model, model_name="openai/unheard-of", max_cost_usd=1)
        assert model.requests == model.checks == []
        campaign = lab.run(model, ["q0"], model_name="openai/unheard-of")
    assert campaign["attempts"][0]["cost_usd"] is campaign["result_summary"]["cost_usd"] is None
    assert "cost unknown" in lab.assay("show", campaign["campaign_id"]).stdout


def test_unreported_tokens_make_the_cost_unknown_and_pause_a_capped_campaign(lab):
    with ModelServer([NO_USAGE, "42"]) as model:
        paused = lab.run(model, ["q0"], max_cost_usd=1)
        assert (paused["status"], len(model.requests)) == ("paused", 1) and "--no-max-cost" in paused["error"]
        done = lab.assay.json("resume", paused["campaign_id"], "--no-max-cost")
    assert (done["result_summary"]["passed"], done["result_summary"]["cost_usd"]) == (1, None)


def test_the_cap_is_overshot_by_the_calls_in_flight_at_most_and_a_resume_pays_nothing_twice(lab):
    # The cap allows 6 to 9 calls and an attempt takes 5, so in any order one attempt is cut off part-way.
    with ModelServer([*[bash("true")] * 4, "42"]) as model:
        paused = lab.run(model, names(6), max_parallelism=4, max_cost_usd=0.11)
        summary = paused["result_summary"]
        assert (
            paused["status"] == "paused" and f"assay resume {paused['campaign_id'][:8]} --max-cost" in paused["error"]
        )
        assert 0.11 <= summary["cost_usd"] <= 0.11 + 4 * 0.02 and summary["cost_usd"] == approx(
            0.02 * len(model.requests)
        )
        assert summary["scored"] == summary["passed"] < 2

        assert lab.go_on(paused, "resume")["result_summary"]["cost_usd"] == approx(0.02 * len(model.requests))
        assert 0.02 * len(model.requests) == approx(summary["cost_usd"])
        summary = lab.go_on(paused, "resume", max_cost_usd=10)["result_summary"]
    assert (summary["passed"], len(model.requests), summary["usage"]["total_tokens"]) == (6, 30, 450)
    assert summary["cost_usd"] == approx(0.6)
    assert summary["resumed"]


def test_slow_judges_are_held_to_the_cap_too(lab):
    lab.judge_by(says("pass", delay=0.3))
    with ModelServer(["Because."]) as model:
        paused = lab.run(model, names(12, "j"), max_parallelism=2, max_cost_usd=0.5)
        summary = paused["result_summary"]
        assert paused["status"] == "paused" and summary["judge_cost_usd"] == approx(0.2 * len(lab.judge.requests))
        assert summary["cost_usd"] + summary["judge_cost_usd"] <= 0.5 + 2 * (0.2 + 0.02)
        lab.judge.script = says("pass")
        assert lab.go_on(paused, "resume", max_cost_usd=None)["result_summary"]["passed"] == 12
    assert len(model.requests) == len(lab.judge.requests) == 12


@pytest.mark.parametrize("model", ["openai/gpt-4o", "anthropic/claude-sonnet-4-5", "gemini/gemini-2.5-flash"])
def test_the_price_list_knows_each_provider_and_the_users_price_wins(model):
    plain, cached = (Usage(prompt_tokens=1000, completion_tokens=100, cache_read_tokens=count) for count in (0, 900))
    assert 0 < Prices({}).cost(model, cached) < Prices({}).cost(model, plain) < 0.01
    assert Prices({model: Price(input=0, output=0)}).cost(model, plain) == 0


def test_the_reference_meets_budgets_with_true_zeros_and_unreported_tokens_do_not(lab):
    [reference] = lab.api.settled(lab.api.launch(agent="reference", question_ids=["budgets"]))["attempts"]
    assert (reference["score"], reference["usage"]["total_tokens"]) == (1, 0)
    with ModelServer([Reply("42", prompt_tokens=0, completion_tokens=0)]) as model:
        [unreported] = lab.run(model, ["budgets"])["attempts"]
    assert unreported["result"]["criteria_results"]["token"]["passed"] is False
