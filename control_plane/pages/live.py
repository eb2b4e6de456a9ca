"""A page's one event stream, at its own URL with `live=1`.

Blocks named `live_*` are sent whole whenever they differ, so a dropped connection can miss nothing of them.
A transcript is sent once, event by event, and a message's id says how far it has got.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any

from fastapi import Response
from fastapi.sse import EventSourceResponse, format_sse_event

from assay_core.errors import AssayError
from control_plane.pages.screen import Screen, surroundings, templates
from control_plane.records.record import Record

Gather = Callable[[], Awaitable[dict[str, Any]]]
Revision = Callable[[], Awaitable[object]]

_TICK_SECONDS = 0.25
_REDRAW_SECONDS = 1
# Cached figures lag a change by up to this much.
_SETTLE_SECONDS = 6
_HEARTBEAT_SECONDS = 15
_EVENTS_AT_ONCE = 200


def wants_stream(screen: Screen) -> bool:
    return "live" in screen.request.query_params


def stream(
    screen: Screen, template: str, gather: Gather, revision: Revision | None = None, record: Record | None = None
) -> Response:
    """`revision` is cheap, and differs whenever what `gather` gives may."""
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return EventSourceResponse(_Stream(screen, template, gather, revision, record).messages(), headers=headers)


class _Stream:
    def __init__(
        self, screen: Screen, template: str, gather: Gather, revision: Revision | None, record: Record | None
    ) -> None:
        self._screen = screen
        self._template = templates().environment.get_template(f"assay/{template}.html")
        self._gather = gather
        self._revision = revision
        cursor = screen.request.headers.get("last-event-id") or screen.request.query_params.get("after", "")
        self._record = record if cursor.isdecimal() and len(cursor) < 12 else None
        self._after = int(cursor) if self._record else 0
        self._sent: dict[str, str] = {}
        self._seen: object = None
        self._drawn_at = self._changed_at = 0.0

    async def messages(self) -> AsyncIterator[bytes]:
        assay, spoke_at = self._screen.assay, 0.0
        while not assay.stopping.is_set():
            try:
                # At every tick, so that signing out or ending a share ends the stream.
                await assay.accounts.identify(self._screen.request.state.token)
                blocks = await self._changed_blocks()
                events = await self._new_events()
            except AssayError:
                yield format_sse_event(event="gone", data_str="")
                return
            if blocks or events or time.monotonic() - spoke_at > _HEARTBEAT_SECONDS:
                data = json.dumps({"blocks": blocks, "events": events})
                yield format_sse_event(data_str=data, id=str(self._after) if self._record else None, retry=1000)
                spoke_at = time.monotonic()
            with suppress(TimeoutError):
                await asyncio.wait_for(assay.stopping.wait(), _TICK_SECONDS if self._record else _REDRAW_SECONDS)

    async def _new_events(self) -> str:
        if not self._record or not (found := await self._record.events(self._after, _EVENTS_AT_ONCE)).events:
            return ""
        self._after = found.latest_sequence
        return str(templates().environment.globals["records"].events(found.events))  # type: ignore[attr-defined]

    async def _changed_blocks(self) -> dict[str, str]:
        now = time.monotonic()
        revision = await self._revision() if self._revision else now
        changed = revision != self._seen
        if not changed and (now - self._changed_at > _SETTLE_SECONDS or now - self._drawn_at < _REDRAW_SECONDS):
            return {}
        self._seen, self._changed_at = revision, now if changed else self._changed_at
        blocks = await self._draw()
        self._drawn_at = time.monotonic()
        differing = {name: html for name, html in blocks.items() if html != self._sent.get(name)}
        self._sent = blocks
        return differing

    async def _draw(self) -> dict[str, str]:
        """Streams take turns, with a rest after each: however many watch, they use a fifth of one core at most."""
        turn = self._screen.assay.drawing
        await turn.acquire()
        began = time.monotonic()
        try:
            values = surroundings(self._screen.request, self._screen.user) | await self._gather()
            context = self._template.new_context(values)
            blocks = self._template.blocks.items()
            return {name: "".join(draw(context)) for name, draw in blocks if name.startswith("live_")}
        finally:
            asyncio.get_running_loop().call_later(min(2, 4 * (time.monotonic() - began)), turn.release)
