"""Submitting work, and following its grading."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from pydantic import ValidationError

from assay_core.errors import BadRequest, NotFound
from assay_core.forms import MAX_FORM_BYTES, form_schema, read_form
from assay_core.protocol import Job, Receipt
from assay_core.submission import SubmissionMeta
from assay_core.validation import describe_errors
from bench_server.api.dependencies import Bench, Caller
from bench_server.submissions import Attempt, Upload

router = APIRouter(tags=["submissions"])
extensions = APIRouter(tags=["submissions"])

Wait = Annotated[float, Query(ge=0, le=60)]


@asynccontextmanager
async def _upload(request: Request) -> AsyncIterator[Upload]:
    async with read_form(request, "meta") as (text, files):
        try:
            meta = SubmissionMeta.model_validate_json(text or "{}")
        except ValidationError as invalid:
            raise BadRequest(f"meta is not valid: {describe_errors(invalid.errors()[:5])}") from None
        yield Upload(meta, files)


@router.post("/submit/{question_id}", max_body_size=MAX_FORM_BYTES, openapi_extra=form_schema("meta"))
async def submit(
    bench: Bench,
    caller: Caller,
    request: Request,
    question_id: str,
    run_id: str | None = None,
    session_id: str | None = None,
    idempotency_key: Annotated[str | None, Header(max_length=500)] = None,
    wait: Wait = 0,
) -> Receipt:
    """A multipart form: the JSON part `meta`, and files whose file names are their relative paths.

    With `wait`, the receipt carries the `job` if that ends within so many seconds.
    """
    if not run_id and session_id:
        return await bench.session_only.submit(caller, session_id, question_id, lambda: _upload(request))
    # A session's hidden run has the session's id, and takes one submission per question.
    if not run_id or not run_id.startswith("R"):
        raise (NotFound if run_id else BadRequest)("Name a run with ?run_id=, or a session with ?session_id=.")
    if not idempotency_key:
        raise BadRequest("Send an Idempotency-Key header, so that a repeated request is not graded twice.")
    wait = 0 if bench.options.original_routes_only else wait
    return await bench.submissions.submit(
        caller, run_id, question_id, idempotency_key, lambda: _upload(request), session_id, wait
    )


@router.get("/grading-jobs/{job_id}")
async def job(bench: Bench, caller: Caller, job_id: str, wait: Wait = 0) -> Job:
    """With `wait`, answers when the job ends or after that many seconds. An ended job carries its `result`."""
    if bench.options.original_routes_only:
        return (await bench.submissions.job(caller.token_id, job_id)).model_copy(update={"result": None})
    return await bench.submissions.job(caller.token_id, job_id, wait)


@extensions.post("/grading-jobs/{job_id}/retry")
async def retry_job(bench: Bench, caller: Caller, job_id: str) -> Job:
    """Grades again the criteria that a failed job could not judge."""
    return await bench.submissions.retry(caller.token_id, job_id)


@router.get("/runs/{run_id}/attempts/{attempt_id}")
async def attempt(bench: Bench, caller: Caller, run_id: str, attempt_id: str) -> Attempt:
    return await bench.submissions.attempt(caller.token_id, run_id, attempt_id)
