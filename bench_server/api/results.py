"""Grades."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from assay_core.protocol import Grade
from bench_server.api.dependencies import Bench, Caller
from bench_server.results import Summary

router = APIRouter(tags=["results"])

_ADDED_TO_CRITERIA = {"verify", "criterion", "weight", "expected", "votes", "flags"}
_ADDED_TO_GRADES: Any = {"judge_usage": True, "criteria_results": {"__all__": _ADDED_TO_CRITERIA}}


@router.get("/results", response_model_exclude_unset=True)
async def summary(bench: Bench, caller: Caller, run_id: str | None = None, session_id: str | None = None) -> Summary:
    """The latest grade of each question in a run, in a session's runs, or in all of the token's."""
    run_id = None if bench.options.original_routes_only else run_id
    return await bench.results.summary(caller.token_id, run_id, session_id)


@router.get("/results/{question_id}", response_model=list[Grade], responses={202: {"description": "Still grading"}})
async def grades(
    bench: Bench, caller: Caller, question_id: str, run_id: str | None = None, session_id: str | None = None
) -> list[Grade] | JSONResponse:
    """The latest grade of the question in each run."""
    found = await bench.results.of_question(caller.token_id, question_id, run_id, session_id)
    if found and bench.options.original_routes_only:
        return JSONResponse([grade.model_dump(mode="json", exclude=_ADDED_TO_GRADES) for grade in found])
    return found or JSONResponse({"status": "grading", "question_id": question_id}, 202)
