"""The state tables, as the database enforces them."""

import asyncio
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_core.database import Database
from assay_core.protocol import TaskEntry
from control_plane.analysis.scores import mean_with_interval
from control_plane.campaigns.models import Configuration
from control_plane.campaigns.states import ATTEMPT_MOVES, UNFINISHED_ATTEMPTS, AttemptStatus, CampaignStatus
from control_plane.store.attempts import AttemptStore
from control_plane.store.campaigns import CampaignStore
from control_plane.store.tables import MIGRATIONS, CampaignRow, Table

GRADED = ["runtime_starting", "running", "submitting", "grading", "completed"]


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    database = Database(tmp_path_factory.mktemp("states") / "test.db", Table.metadata, MIGRATIONS)
    yield CampaignStore(database), AttemptStore(database)
    database.close()


async def active_campaign(stores, questions, repeats=1):
    campaigns, attempts = stores
    campaign_id = uuid4().hex
    await campaigns.add(
        CampaignRow(campaign_id=campaign_id, owner_id="o", model_name="m", configuration=Configuration())
    )
    await campaigns.move(campaign_id, CampaignStatus.STARTING)
    await campaigns.activate(
        campaign_id, [TaskEntry(position=n, question_id=f"q{n}") for n in range(questions)], repeats
    )
    return campaign_id, [attempt.attempt_id for attempt in await attempts.unfinished(campaign_id)]


@given(st.integers(0, 4), st.lists(st.sampled_from(AttemptStatus), max_size=8), st.booleans())
def test_only_legal_moves_happen_and_settling_leaves_nothing_in_flight(stores, head_start, moves, cancel):
    async def walk():
        campaigns, attempts = stores
        campaign_id, [attempt_id] = await active_campaign(stores, 1)
        state = AttemptStatus.QUEUED
        for target in [*GRADED[:head_start], *moves]:
            if target == AttemptStatus.CANCELLING:
                continue  # only a campaign's cancel asks for it
            legal = target == state or target in ATTEMPT_MOVES.get(state, ())
            assert await attempts.move(campaign_id, attempt_id, target) == legal
            state = target if legal else state
        if cancel:
            await campaigns.request_cancel(campaign_id)
        await campaigns.settle(campaign_id, "why")
        return state, (await attempts.get(campaign_id, attempt_id)).status, await campaigns.get("o", campaign_id)

    before, after, campaign = asyncio.run(walk())
    if before not in UNFINISHED_ATTEMPTS:
        assert after == before
        assert campaign.status == ("completed" if before == "completed" else "cancelled" if cancel else "failed")
    elif cancel:
        assert after == campaign.status == "cancelled"
    else:
        assert after in {"queued", "interrupted"} and (campaign.status, campaign.error) == ("paused", "why")


async def test_repeats_are_averaged_within_a_question_and_faults_are_not_zeros(stores):
    campaigns, attempts = stores
    campaign_id, attempt_ids = await active_campaign(stores, questions=2, repeats=3)
    for attempt_id, score in zip(attempt_ids, [1, 0, 1, None, 1, None], strict=True):
        for step in GRADED[:-1]:
            await attempts.move(campaign_id, attempt_id, step)
        end = "failed" if score is None else "completed"
        await attempts.move(campaign_id, attempt_id, end, score=score, passed=score and bool(score), total_tokens=10)
    summary = await campaigns.summary(campaign_id)
    assert (summary.mean_score, summary.scored, summary.passed, summary.attempts) == (0.5, 4, 3, 6)
    assert summary.usage.total_tokens == 60


def test_none_right_of_25_has_a_real_interval():
    assert mean_with_interval([0] * 25) == (0, (0, pytest.approx(0.1332, abs=1e-4)))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=50))
def test_the_interval_holds_the_mean_and_has_width(scores):
    mean, (low, high) = mean_with_interval(scores)
    assert 0 <= low <= mean <= high <= 1 and high - low > 0.05
