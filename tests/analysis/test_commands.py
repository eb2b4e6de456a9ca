"""Real campaigns, judged through the command line and REST."""

from xml.etree import ElementTree

import pytest

from tests.support.banks import question, write_question
from tests.support.processes import CAMPAIGNS, Api

pytestmark = pytest.mark.slow


def get(lab, route, **params):
    return lab.api.ok("GET", f"/api/evaluations/{route}", params=params)


def test_compare(lab):
    found = lab.assay.json("compare", lab.bad[:8], lab.good)
    assert (found["verdict"], found["difference"], found["questions"]) == ("better", 0.8, 10)
    assert (found["gained"], found["lost"], round(found["p_value"], 4)) == (lab.ids[:8], [], 0.0078)
    assert 0 < found["interval"][0] < 0.8 < found["interval"][1]
    assert {one["field"].split(".")[-1] for one in found["configuration_differences"]} == {"instruction"}
    text = lab.assay("compare", lab.good, lab.bad).stdout
    assert text.startswith("Worse: -0.800") and "p = 0.0078" in text and "assay explain q0" in text


def test_scores(lab):
    text = lab.assay("scores", lab.flaky).stdout
    assert "pass@2 0.833, pass^2 0.167" in text and "Flaky: coin (2/4)" in text and "$0.08" in text


def test_explain(lab):
    text = lab.assay("explain", "q0").stdout
    assert "Criterion value flipped" in text and "part at step 4" in text and "  -42\n  +41" in text
    assert "same.txt" not in text
    assert get(lab, "explain", question="q0")["already_flaky"] is None
    assert get(lab, "explain", question="coin")["already_flaky"] is True
    assert get(lab, "explain", question="never")["history"] == []
    for wrong in ({"baseline": lab.flaky}, {"baseline_attempt": 2}):
        assert lab.api.get("/api/evaluations/explain", params={"question": "q0", **wrong}).status_code == 404


def test_a_regression_fails_the_gate_and_is_reported(lab, tmp_path):
    summary, junit = tmp_path / "summary.md", tmp_path / "new/gate.xml"
    lab.assay("gate", lab.bad, "--baseline", lab.good, "--markdown", summary, "--junit", junit, expect=1)
    assert summary.read_text().startswith("## Assay gate: regression")
    assert "| q0 | 1.000 | 0.000 |" in summary.read_text() and r"careless. \| \<img" in summary.read_text()
    suite = ElementTree.parse(junit).find("testsuite")
    assert suite.get("failures") == "1" and "fell by 0.800" in suite.find("testcase/failure").get("message")


def test_the_gates_other_exit_codes(lab):
    lab.assay("gate", lab.good, "--min-score", 1)
    lab.assay("gate", lab.good, expect=2)
    lab.assay("gate", lab.good, "--baseline", "ffffffff", expect=2)
    assert "up to 0.267 cannot be ruled out" in lab.assay("gate", lab.good, "--baseline", lab.good).stdout
    lab.assay("gate", lab.bad, "--baseline", lab.good, "--margin", 0.85, expect=3)
    assert f"assay retry {lab.holed}" in lab.assay("gate", lab.holed, "--min-score", 0.5, expect=4).stdout
    assert get(lab, "gate", candidate=lab.holed, min_score=0.5, max_unscored=0.5)["exit_code"] == 0
    assert get(lab, "gate", candidate=lab.good, baseline=lab.bad)["exit_code"] == 0
    assert get(lab, "gate", candidate=lab.bad, baseline=lab.bad, margin=0.5, min_score=0.5)["exit_code"] == 1


def test_an_edited_rubric_gives_no_verdict_until_the_offered_regrade(lab):
    pair = {"baseline": lab.run(["edited"], banks=[str(lab.bank)])}
    write_question(lab.bank, question("edited", {"value": ("numerical_range", {"value": 42, "tolerance": 1})}))
    pair["candidate"] = lab.run(["edited"], banks=[str(lab.bank)])
    found = get(lab, "compare", **pair)
    assert found["verdict"] is None and found["obstacles"][0]["kind"] == "versions"
    for remedy in found["obstacles"][0]["remedies"]:
        lab.api.ok("POST", f"{CAMPAIGNS}/{remedy['campaign_id']}/{remedy['action']}")
        lab.api.settled(remedy["campaign_id"])
    assert get(lab, "compare", **pair)["verdict"] == "inconclusive"


def test_a_dry_run_forecasts_and_spends_nothing(lab):
    def activity():
        return len(lab.model.requests), len(lab.model.checks), len(get(lab, "campaigns")["campaigns"])

    before = activity()
    found = lab.assay.json("run", "--dry-run", "--model", "scripted", "--questions", "q0,q1", "--repeats", 5)
    # Three calls and one call, at two cents each.
    assert (found["attempts"], found["cost_usd"], found["tokens"]) == (10, pytest.approx(0.4), 300)
    assert found["seconds"] > 0 and found["detectable_change"] is None
    request = {"model_name": "scripted", "all_questions": True, "repeats": 5, "banks": [str(lab.bank)]}
    whole = lab.api.ok("POST", "/api/evaluations/forecast", json=request)
    assert whole["questions"] == 13 and 0.5 < whole["detectable_change"] < 0.8
    assert "no history" in lab.assay("run", "--dry-run", "--agent", "noop").stdout
    assert activity() == before


def test_others_see_nothing_of_a_private_campaign(lab):
    account = {"name": "stranger", "password": "a long enough password"}
    lab.api.ok("POST", "/api/users", json=account)
    stranger = Api(lab.url, Origin=lab.url)
    stranger.post("/login", data=account)
    pair = {"baseline": lab.good, "candidate": lab.bad, "question": "q0"}
    for path in ("/compare", "/explain", *(f"/api/evaluations/{route}" for route in ("compare", "explain", "gate"))):
        assert stranger.get(path, params=pair).status_code == 404
    assert stranger.ok("GET", "/api/evaluations/explain", params={"question": "q0"})["history"] == []
    request = {"model_name": "scripted", "question_ids": ["q0"]}
    assert stranger.ok("POST", "/api/evaluations/forecast", json=request)["based_on"] == []
    assert stranger.post("/api/evaluations/forecast", json=request | {"banks": [str(lab.bank)]}).status_code == 403
