"""Exports a campaign for whoever may read it, and imports bundles."""

import asyncio
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from pydantic import BaseModel, Field

from assay_core.database import Database
from assay_core.errors import Conflict
from assay_core.paths import remove_tree
from control_plane.accounts import User
from control_plane.campaigns.service import Campaigns
from control_plane.campaigns.states import LIVE_CAMPAIGNS
from control_plane.campaigns.views import AttemptView, CampaignView
from control_plane.export.buckets import BucketObject
from control_plane.export.bundle import write_bundle
from control_plane.export.bundle_reader import BundleReader
from control_plane.export.formats import Format, format_of
from control_plane.export.redaction import Redactor
from control_plane.export.report import build_report, html_report
from control_plane.export.sheets import csv_lines, json_lines
from control_plane.home import Home
from control_plane.known_secrets import KnownSecrets
from control_plane.settings import Url
from control_plane.store.campaigns import CampaignStore
from control_plane.store.tables import AttemptRow
from control_plane.store.transfers import TransferStore

_CHUNK_BYTES = 2**18


class BucketRequest(BaseModel):
    campaign_id: str = Field(max_length=100)
    # As `s3://BUCKET/NAME`.
    to: str = Field(max_length=1200)
    # By default, what the name's suffix stands for.
    format: Format | None = None
    endpoint_url: Url | None = None


class Exported(BaseModel):
    campaign_id: str
    format: Format
    out: str
    bytes: int


@dataclass(frozen=True)
class Export:
    campaign_id: str
    # It blocks on the event loop, so it is read in a thread.
    content: Iterator[bytes]


class Exports:
    def __init__(self, home: Home, secrets: KnownSecrets, database: Database, campaigns: Campaigns) -> None:
        self._home = home
        self._secrets = secrets
        self._campaigns = campaigns
        self._rows = CampaignStore(database)
        self._store = TransferStore(database)

    async def export(self, user: User, campaign_id: str, wanted: Format) -> Export:
        view = await self._campaigns.get(user, campaign_id)
        campaign_id, keys = view.campaign_id, self.redactor()
        rows = self._attempts(campaign_id, asyncio.get_running_loop())
        campaign = keys.value(view.model_dump(mode="json"))
        attempts = (keys.value(AttemptView.of(row).model_dump(mode="json")) for row in rows)
        content: Iterable[bytes]
        if wanted in {Format.CSV, Format.JSONL}:
            content = (csv_lines if wanted == Format.CSV else json_lines)(campaign, attempts)
        elif view.status in LIVE_CAMPAIGNS:
            raise Conflict(f"Campaign {campaign_id} is running. Until it stops, only CSV and JSONL can be exported.")
        elif wanted == Format.BUNDLE:
            row = await self._rows.get(user.user_id, campaign_id)
            content = write_bundle(row, rows, self._home.evaluations / campaign_id, keys)
        else:
            overview = keys.value((await self._campaigns.overview(user, campaign_id)).model_dump(mode="json"))
            content = [await asyncio.to_thread(lambda: _draw(wanted)(build_report(campaign, overview, attempts)))]
        return Export(campaign_id, _in_chunks(content))

    async def to_bucket(self, user: User, request: BucketRequest) -> Exported:
        user.require_admin("write to a bucket with the server's credentials")
        target, wanted = BucketObject(request.to, request.endpoint_url), request.format or format_of(request.to)
        export = await self.export(user, request.campaign_id, wanted)

        def send() -> int:
            with tempfile.TemporaryFile(dir=self._home.root) as file:
                size = sum(map(file.write, export.content))
                file.seek(0)
                target.upload(file)
                return size

        size = await asyncio.to_thread(send)
        return Exported(campaign_id=export.campaign_id, format=wanted, out=request.to, bytes=size)

    async def import_bundle(self, user: User, file: BinaryIO) -> CampaignView:
        """All of it or nothing."""
        bundle = await asyncio.to_thread(BundleReader, file, user.user_id)
        folder = self._home.evaluations / bundle.campaign.campaign_id
        try:
            await asyncio.to_thread(bundle.unpack_files, folder)
            await self._store.add(bundle.campaign, bundle.attempts())
        except Exception:
            await asyncio.to_thread(remove_tree, folder)
            raise
        return await self._campaigns.get(user, bundle.campaign.campaign_id)

    def _attempts(self, campaign_id: str, loop: asyncio.AbstractEventLoop) -> Iterator[AttemptRow]:
        start = 0
        while rows := asyncio.run_coroutine_threadsafe(self._store.batch(campaign_id, start), loop).result(120):
            yield from rows
            start = rows[-1].position + 1

    def redactor(self) -> Redactor:
        return Redactor(self._secrets())


def _draw(wanted: Format) -> Callable[..., bytes]:
    if wanted == Format.HTML:
        return html_report
    from control_plane.export.pdf import pdf_report

    return pdf_report


def _in_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Each chunk of a response costs a hop between threads."""
    chunk = bytearray()
    for piece in pieces:
        chunk += piece
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)
