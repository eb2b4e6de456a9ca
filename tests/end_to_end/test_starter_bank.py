import pytest

from tests.support.processes import Api


@pytest.mark.slow
def test_a_new_home_runs_the_solutions_and_links_to_full_marks(assay):
    with assay.serve("--demo") as plane:
        [listed] = assay.json("list")["campaigns"]
        attempts = plane.api.campaign(listed["campaign_id"])["attempts"]
        page = Api(plane.url).get(plane.link, follow_redirects=True)
    assert len(attempts) >= 24
    assert [(attempt["question_id"], attempt["result"]) for attempt in attempts if attempt["score"] != 1] == []
    assert all(attempt["passed"] for attempt in attempts)
    assert page.url.path == f"/campaigns/{listed['campaign_id']}" and "100%" in page.text


def test_doing_nothing_scores_zero_on_every_question(served):
    attempts = served.json("run", "--agent", "noop")["attempts"]
    assert len(attempts) >= 24
    assert {(attempt["status"], attempt["score"]) for attempt in attempts} == {("completed", 0)}
