"""Sessions, runs and tasks."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse

from assay_core.protocol import Run, RunRequest, SessionRequest, Task, TaskEntry
from bench_server.api.dependencies import Bench, Caller
from bench_server.api.questions import download
from bench_server.runs import Session

router = APIRouter(tags=["runs"])
extensions = APIRouter(tags=["runs"])

_ADDED_TO_TASKS = {"difficulty", "version", "needs_judge", "has_solution"}


# With a bound, pydantic also refuses a lone surrogate, which neither SQLite nor an error's message could hold.
class BoundedRunRequest(RunRequest, str_max_length=500):
    pass


@router.post("/sessions")
async def open_session(bench: Bench, caller: Caller, request: SessionRequest) -> Session:
    return await bench.runs.open_session(caller.token_id, request)


@router.get("/sessions")
async def sessions(bench: Bench, caller: Caller, limit: Annotated[int, Query(ge=1, le=500)] = 10) -> list[Session]:
    return await bench.runs.sessions(caller.token_id, limit)


@router.post("/runs", status_code=201)
async def create_run(bench: Bench, caller: Caller, session_id: str, request: BoundedRunRequest | None = None) -> Run:
    """Freezes a selection of questions, with their files."""
    request = request or BoundedRunRequest()
    if bench.options.original_routes_only:
        request.bank_paths, request.repeat_of = [], None
    return await bench.runs.create(caller.token_id, session_id, request)


@router.get("/runs/{run_id}")
async def run(bench: Bench, caller: Caller, run_id: str) -> Run:
    return await bench.runs.get(caller.token_id, run_id)


@router.get("/runs/{run_id}/tasks")
async def tasks(bench: Bench, caller: Caller, run_id: str) -> list[TaskEntry]:
    entries = await bench.runs.tasks(caller.token_id, run_id, trusted=caller.trusted)
    if bench.options.original_routes_only:
        return [TaskEntry(**entry.model_dump(exclude=_ADDED_TO_TASKS)) for entry in entries]
    return entries


@router.get("/runs/{run_id}/tasks/{question_id}")
async def task(bench: Bench, caller: Caller, run_id: str, question_id: str) -> Task:
    """The prompt. The first call starts the question's clock."""
    return await bench.runs.start_task(caller.token_id, run_id, question_id, trusted=caller.trusted)


@extensions.get("/runs/{run_id}/tasks/{question_id}/data/{name:path}", response_class=FileResponse)
async def frozen_data_file(bench: Bench, caller: Caller, run_id: str, question_id: str, name: str) -> FileResponse:
    """A declared data file as it was when the run was frozen."""
    return download(await bench.runs.data_file(caller.token_id, run_id, question_id, name))


@extensions.get("/runs/{run_id}/tasks/{question_id}/solution", response_class=FileResponse)
async def solution(bench: Bench, caller: Caller, run_id: str, question_id: str) -> FileResponse:
    """The question's `solution.py`, for the token that owns its bank."""
    return download(await bench.runs.solution(caller.token_id, run_id, question_id))
