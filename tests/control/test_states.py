"""The state tables, as the database enforces them."""

import asyncio
from contextlib import suppress
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_core.database import Database
from assay_core.errors import Conflict
from assay_core.protocol import TaskEntry
from control_plane.analysis.scores import mean_with_interval
from control_plane.attempt.sandbox.policy import SandboxPolicy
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
    tasks = [TaskEntry(position=n, question_id=f"q{n}") for n in range(questions)]
    await campaigns.activate(campaign_id, tasks, configuration=Configuration(repeats=repeats), sandbox=SandboxPolicy())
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


WORK = st.tuples(st.integers(0, 2), st.integers(1, 4), st.sampled_from([None, "completed", "timed_out", "failed"]))


@given(st.lists(WORK | st.sampled_from(["cancel", "settle", "resume", "retry"]), max_size=14))
def test_no_sequence_of_commands_loses_a_score_or_strands_an_attempt(stores, steps):
    async def walk():
        campaigns, attempts = stores
        campaign_id, attempt_ids = await active_campaign(stores, 3)
        scored = {}
        for step in [*steps, "settle"]:
            status = (await campaigns.get("o", campaign_id)).status
            if step == "cancel":
                with suppress(Conflict):
                    await campaigns.request_cancel(campaign_id)
            elif step == "settle":
                await campaigns.settle(campaign_id, "why")
            elif step in {"resume", "retry"}:
                allowed = status == "paused" or (step == "retry" and status in {"completed", "failed", "cancelled"})
                assert await campaigns.reopen(campaign_id, retry=step == "retry") == allowed
            elif status == "active" and attempt_ids[step[0]] not in scored:
                attempt_id, (_, distance, end) = attempt_ids[step[0]], step
                for target in GRADED[:distance]:
                    await attempts.move(campaign_id, attempt_id, target)
                score = {"completed": 1, "timed_out": 0}.get(end)
                if end and await attempts.move(campaign_id, attempt_id, end, score=score) and score is not None:
                    scored[attempt_id] = (end, score)

            campaign, summary, rows = await campaigns.with_attempts(campaign_id, lambda row: row)
            assert {row.attempt_id: (row.status, row.score) for row in rows if row.score is not None} == scored
            states = {row.status for row in rows}
            if campaign.status == "paused":
                assert states & UNFINISHED_ATTEMPTS in ({"queued"}, {"interrupted"}, {"queued", "interrupted"})
            elif campaign.status not in {"active", "cancelling"}:
                assert not states & UNFINISHED_ATTEMPTS and campaign.summary == summary
                assert (campaign.status == "completed") == (states == {"completed"})

    asyncio.run(walk())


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
