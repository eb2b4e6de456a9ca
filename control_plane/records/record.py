"""An attempt's or a session's folder, for someone who may read it."""

import asyncio

from control_plane.attempt.folder import AttemptFolder
from control_plane.records import previews
from control_plane.records.files import FileListing, WorkspaceFiles
from control_plane.records.transcripts import EventPage, read_events


class Record:
    def __init__(self, folder: AttemptFolder, name: str) -> None:
        self.folder = folder
        self.name = name
        self.files = WorkspaceFiles(folder.workspace)

    async def events(self, after: int, limit: int) -> EventPage:
        return await asyncio.to_thread(read_events, self.folder.events, after, limit)

    async def listing(self) -> FileListing:
        return await asyncio.to_thread(self.files.listing)

    async def start_of(self, path: str, size: int) -> bytes:
        with self.files.open(path) as file:
            return await asyncio.to_thread(file.read, size)

    async def preview(self, path: str) -> previews.Preview:
        return previews.preview(path, await self.start_of(path, previews.MAX_BYTES + 1))
