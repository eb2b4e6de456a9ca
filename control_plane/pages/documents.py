"""The upload of documents, and the review of the drafts that were written from them."""

from fastapi import APIRouter, Response

from assay_core.question import Domain
from control_plane.documents import criteria, reading
from control_plane.documents.models import DEFAULT_CAP_USD, MAX_QUESTIONS
from control_plane.pages.screen import Screen

router = APIRouter()


@router.get("/documents")
async def documents(screen: Screen) -> Response:
    return screen.show(
        "documents",
        batches=await screen.assay.documents.errands.of_user(screen.user),
        models=screen.assay.setup.offered_models(),
        domains=[domain.value for domain in Domain],
        limits=reading,
        max_questions=MAX_QUESTIONS,
        default_cap=DEFAULT_CAP_USD,
    )


@router.get("/documents/{batch_id}")
async def batch_page(screen: Screen, batch_id: str) -> Response:
    batch = await screen.assay.documents.get(screen.user, batch_id)
    models = screen.assay.setup.offered_models()
    return screen.show("batch", batch=batch, models=models, limits=criteria, default_cap=DEFAULT_CAP_USD)
