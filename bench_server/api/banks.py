"""Banks, under the original's `/question-banks` and under the `/banks` that MatCreator calls."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request
from pydantic_core import from_json

from assay_core.errors import BadRequest, Conflict
from assay_core.forms import MAX_FORM_BYTES, form_schema, read_form
from assay_core.protocol import BankReport, QuestionSummary
from bench_server.api.dependencies import Bench, Caller
from bench_server.custom_banks import BankDetail, BankInfo, BankRequest, Existing
from bench_server.question_batches import MAX_BATCH, MAX_BATCH_BYTES

router = APIRouter(tags=["banks"])
extensions = APIRouter(tags=["banks"])


class Published(QuestionSummary):
    question_id: str


_PUBLISH: dict[str, Any] = {
    "status_code": 201,
    "max_body_size": MAX_FORM_BYTES,
    "openapi_extra": form_schema("question"),
}


@router.get("/question-banks")
async def all_banks(bench: Bench) -> list[BankInfo]:
    return bench.banks.all()


@router.get("/question-banks/{bank_id}")
async def bank(bench: Bench, bank_id: str) -> BankDetail:
    return bench.banks.detail(bank_id)


@router.post("/question-banks", status_code=201)
async def create_bank(bench: Bench, caller: Caller, request: BankRequest) -> BankInfo:
    """The bank belongs to the caller's token. A taken id is a 400."""
    try:
        return await bench.banks.create(caller.token_id, request)
    except Conflict as taken:
        raise BadRequest(str(taken)) from None


@extensions.get("/banks")
async def own_banks(bench: Bench, caller: Caller) -> dict[str, list[BankInfo]]:
    return {"banks": bench.banks.of_token(caller.token_id)}


@extensions.post("/banks", status_code=201)
async def create_own_bank(bench: Bench, caller: Caller, request: BankRequest) -> BankInfo:
    """The name defaults to the id. A taken id is a 409."""
    request.name = request.name or request.bank_id or ""
    return await bench.banks.create(caller.token_id, request)


@router.post("/question-banks/{bank_id}/questions", **_PUBLISH)
@extensions.post("/banks/{bank_id}/questions", **_PUBLISH)
async def publish(bench: Bench, caller: Caller, request: Request, bank_id: str) -> Published:
    """A multipart form: the JSON part `question`, and files whose file names are their paths in its folder."""
    return await _publish(bench, caller, request, bank_id, "refuse")


@extensions.put("/banks/{bank_id}/questions", max_body_size=MAX_FORM_BYTES, openapi_extra=form_schema("question"))
async def put_question(
    bench: Bench, caller: Caller, request: Request, bank_id: str, replace: bool = False
) -> Published:
    """Like POST, but safe to repeat. With `replace`, it is a new version of the bank's question of that id."""
    return await _publish(bench, caller, request, bank_id, "replace" if replace else "same")


async def _publish(bench: Bench, caller: Caller, request: Request, bank_id: str, existing: Existing) -> Published:
    bench.banks.require_owner(caller.token_id, bank_id)
    async with read_form(request, "question") as (text, files):
        try:
            raw = from_json(text or "")
        except ValueError as error:
            raise BadRequest(f"The part `question` is not JSON: {error}.") from None
        summary = await bench.banks.publish(caller.token_id, bank_id, raw, files, existing)
    return Published(**summary.model_dump(), question_id=summary.id)


@extensions.post("/banks/{bank_id}/question-batches", status_code=201, max_body_size=MAX_BATCH_BYTES)
async def publish_batch(bench: Bench, caller: Caller, request: Request, bank_id: str) -> dict[str, int]:
    """A JSON list of questions without files: all are published, or none. Sending it again adds nothing."""
    # Read here and not as a parameter, so that only the bank's owner can make the server hold so much.
    bench.banks.require_owner(caller.token_id, bank_id)
    try:
        questions = from_json(await request.body())
    except ValueError as error:
        raise BadRequest(f"The body is not JSON: {error}.") from None
    if not isinstance(questions, list) or len(questions) > MAX_BATCH:
        raise BadRequest(f"Send a JSON list of at most {MAX_BATCH:,} questions.")
    return {"added": await bench.banks.publish_batch(caller.token_id, bank_id, questions)}


@extensions.post("/bank-checks")
async def check_bank(bench: Bench, caller: Caller, path: Annotated[Path, Body(embed=True)]) -> BankReport:
    """What is wrong with a bank on the server's disk. For the operator only."""
    return await bench.bank_checker.check(caller.token_id, path)
