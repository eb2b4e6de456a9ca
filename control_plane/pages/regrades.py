"""The preview of a regrade, with the jury's agreement with overrides."""

from fastapi import APIRouter, Response

from control_plane.pages.screen import Screen

router = APIRouter()


@router.get("/regrade")
async def regrade_page(screen: Screen, campaign: str | None = None) -> Response:
    regrades, user = screen.assay.regrades, screen.user
    preview, agreement = await regrades.preview(user, campaign), await regrades.agreement(user)
    return screen.show("regrade", preview=preview, agreement=agreement, narrowed=bool(campaign))
