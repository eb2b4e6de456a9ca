"""Grades."""

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from assay_core.protocol import Grade
from bench_server.api.dependencies import Bench, Caller
from bench_server.results import Summary

router = APIRouter(tags=["results"])


@router.get("/results", response_model_exclude_unset=True)
async def summary(bench: Bench, caller: Caller, run_id: str | None = None, session_id: str | None = None) -> Summary:
    return await bench.results.summary(caller.token_id, run_id, session_id)


@router.get("/results/{question_id}", response_model=list[Grade], responses={202: {"description": "Still grading"}})
async def grades(
    bench: Bench, caller: Caller, question_id: str, run_id: str | None = None, session_id: str | None = None
) -> list[Grade] | JSONResponse:
    """The latest grade of the question in each run."""
    found = await bench.results.of_question(caller.token_id, question_id, run_id, session_id)
    return found or JSONResponse({"status": "grading", "question_id": question_id}, 202)
