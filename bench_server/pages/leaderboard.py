"""The leaderboard, one agent on it, and that agent's submissions to one question."""

from fastapi import APIRouter, Response

from assay_core.paging import Paged
from bench_server.api.dependencies import Bench
from bench_server.pages.screen import Screen

router = APIRouter(prefix="/leaderboard")


@router.get("")
async def leaderboard(bench: Bench, screen: Screen, paging: Paged, bank_id: str = "", by: str = "") -> Response:
    standings = await bench.leaderboard.standings(bank_id)
    return screen.show(
        "leaderboard",
        standings=standings[paging.offset :][: paging.limit],
        total=len(standings),
        paging=paging,
        banks=bench.banks.all(),
        bank_id=bank_id,
        by=by if by in {"domain", "capability"} else "",
    )


@router.get("/{agent}")
async def agent_page(bench: Bench, screen: Screen, paging: Paged, agent: str, bank_id: str = "") -> Response:
    standing, questions = await bench.leaderboard.agent(bank_id, agent, paging.offset, paging.limit)
    return screen.show("agent", standing=standing, questions=questions, paging=paging, bank_id=bank_id)


@router.get("/{agent}/questions/{question_id}")
async def result_page(bench: Bench, screen: Screen, agent: str, question_id: str, bank_id: str = "") -> Response:
    standing, submissions = await bench.leaderboard.submissions(screen.visitor, bank_id, agent, question_id)
    question = bench.catalog.get(question_id).summary
    return screen.show("result", standing=standing, question=question, submissions=submissions, bank_id=bank_id)
