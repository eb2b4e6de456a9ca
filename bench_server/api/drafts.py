"""Checks and proofs of a question that is in no bank."""

import asyncio

from fastapi import APIRouter, Request
from pydantic import ValidationError

from assay_core.drafting import Check, CheckRequest, Proof, ProofRequest
from assay_core.errors import InvalidInput
from assay_core.forms import MAX_FORM_BYTES, form_schema, read_form
from assay_core.validation import describe_errors
from bench_server.api.dependencies import Bench, Caller
from bench_server.drafts.check import check_draft
from bench_server.drafts.proof import prove
from bench_server.grading.verifiers.registry import VERIFIERS

extensions = APIRouter(tags=["drafts"])


@extensions.get("/verifiers")
async def verifiers() -> list[str]:
    """What a criterion's `verify` may name."""
    return list(VERIFIERS)


@extensions.post("/draft-checks")
async def check(bench: Bench, _caller: Caller, request: CheckRequest) -> Check:
    """What would keep a question from being published or scored, with the line of each fault."""
    return await asyncio.to_thread(check_draft, request, bench.catalog)


@extensions.post("/draft-proofs", max_body_size=MAX_FORM_BYTES, openapi_extra=form_schema("proof"))
async def proof(bench: Bench, _caller: Caller, request: Request) -> Proof:
    """A multipart form: the JSON part `proof`, with `question` and the `source`'s meta, and files named
    `question/PATH` or `submitted/PATH`. Nothing is kept."""
    # It puts the caller's own criteria to the operator's judges, as publishing does.
    bench.banks.require_writable()
    async with read_form(request, "proof") as (text, files):
        try:
            wanted = ProofRequest.model_validate_json(text or "")
        except ValidationError as invalid:
            raise InvalidInput(f"The part `proof` is not valid: {describe_errors(invalid.errors()[:3])}.") from None
        return await prove(bench.grader, wanted, files)
