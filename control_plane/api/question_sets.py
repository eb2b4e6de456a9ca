"""Question sets."""

from fastapi import APIRouter

from control_plane.api.dependencies import Assay, SignedIn
from control_plane.question_sets import SetRequest, SetView

router = APIRouter(prefix="/evaluations/question-sets", tags=["question sets"])


@router.get("")
async def question_sets(assay: Assay, user: SignedIn) -> dict[str, list[SetView]]:
    return {"question_sets": await assay.question_sets.visible(user)}


@router.post("", status_code=201)
async def create_set(assay: Assay, user: SignedIn, request: SetRequest) -> SetView:
    return await assay.question_sets.create(user, request)


@router.get("/{set_id}")
async def question_set(assay: Assay, user: SignedIn, set_id: str) -> SetView:
    return await assay.question_sets.get(user, set_id)


@router.patch("/{set_id}")
async def replace_set(assay: Assay, user: SignedIn, set_id: str, request: SetRequest) -> SetView:
    return await assay.question_sets.replace(user, set_id, request)


@router.delete("/{set_id}", status_code=204)
async def delete_set(assay: Assay, user: SignedIn, set_id: str) -> None:
    await assay.question_sets.delete(user, set_id)
