"""What a signed-in user can do with an uploaded data set. Nothing is kept between requests."""

import asyncio
import hashlib
from typing import IO

from assay_core.errors import AssayError, Conflict
from control_plane.accounts import User
from control_plane.authoring.publishing import Publisher
from control_plane.bench_client import Taken
from control_plane.campaigns.models import CampaignRequest
from control_plane.campaigns.recorded import RECORDED, keep_answers
from control_plane.campaigns.service import Campaigns
from control_plane.datasets.bank import Imported, import_bank, preview_bank
from control_plane.datasets.files import as_archive
from control_plane.datasets.options import ImportOptions, Published, Report
from control_plane.home import Home

_GRADED_AT_ONCE = 4


class Datasets:
    def __init__(self, home: Home, publisher: Publisher, campaigns: Campaigns) -> None:
        self._home = home
        self._publisher = publisher
        self._campaigns = campaigns

    async def preview(self, file: IO[bytes], file_name: str, options: ImportOptions) -> Report:
        return (await asyncio.to_thread(preview_bank, file, file_name, options)).report

    async def archive(self, file: IO[bytes], file_name: str, options: ImportOptions) -> tuple[str, bytes]:
        imported = await asyncio.to_thread(import_bank, file, file_name, options)
        return f"{imported.tag}.zip", await asyncio.to_thread(as_archive, imported)

    async def publish(self, user: User, file: IO[bytes], file_name: str, options: ImportOptions) -> Published:
        bench, bank_id = await self._publisher.claim(user)
        if not bench.extensions:
            raise Conflict(f"The benchmark server at {bench.url} cannot grade imported questions. Download the bank.")
        # Ids are unique across all banks, and two owners may well choose one name.
        suffix = "-" + hashlib.sha256(bank_id.encode()).hexdigest()[:6]
        imported = await asyncio.to_thread(import_bank, file, file_name, options, suffix)
        try:
            await bench.publish_batch(bank_id, imported.questions)
        except Taken:
            raise Conflict(
                f"You have added other questions under the name {imported.report.name}. Choose another name."
            ) from None
        published = Published(**dict(imported.report), bank_id=bank_id, tag=imported.tag)
        if imported.recorded:
            try:
                published.campaign_id = await self._grade(user, imported)
            except AssayError as error:
                published.campaign_error = str(error)
        return published

    async def _grade(self, user: User, imported: Imported) -> str:
        request = CampaignRequest(
            agent=RECORDED,
            question_ids=list(imported.recorded),
            label=f"Recorded answers of {imported.report.name}"[:200],
            max_parallelism=_GRADED_AT_ONCE,
        )
        campaign_id = (await self._campaigns.create(user, request)).campaign_id
        try:
            await asyncio.to_thread(keep_answers, self._home.evaluations / campaign_id, imported.recorded)
            await self._campaigns.start(user, campaign_id)
        except AssayError:
            await self._campaigns.delete(user, campaign_id)
            raise
        return campaign_id
