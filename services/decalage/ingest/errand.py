"""Passes a whole text through the workers, a piece at a time, in the gaps between live talks."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from fastapi import Request

from decalage.bus import keys
from decalage.bus.intake import Connection
from decalage.ingest.backend import Backend
from decalage.protocol import limits
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.events import Error, Sentence
from decalage.protocol.stages import Segments, Update

# The words in a piece. A live word may have to wait for one piece, and large ones batch better.
ALONE_WORDS = 600
SHARED_WORDS = 40
# How long the workers may take over one piece, which includes loading a model.
PATIENCE_S = 300.0
# How often a request that waits looks whether its client is still there.
POLL_S = 0.5


class Errand:
    def __init__(self, backend: Backend, request: Request) -> None:
        self._backend = backend
        self._request = request
        self.connection = Connection(keys.TEXT_PREFIX + uuid.uuid4().hex)
        self.session = self.connection.session

    async def store(self, entry: Update | Segments) -> None:
        await self._backend.intake.store(self.connection, entry)

    async def feed(
        self, sizes: Sequence[int], piece: Callable[[int, int], Update | Segments]
    ) -> None:
        """Store `piece(start, stop)` for each run of items. `sizes` has each item's words."""
        start = 0
        while start < len(sizes):
            async with self._backend.text_turn:
                room = SHARED_WORDS if await self._backend.registry.attended() else ALONE_WORDS
                stop = start
                while stop < len(sizes) and room > 0:
                    room, stop = room - sizes[stop], stop + 1
                await self.store(piece(start, stop))
                await self._until(self._is_taken)
            start = stop

    async def finals(self, language: str) -> list[Sentence]:
        await self._until(lambda: self._backend.sessions.is_done(self.session))
        sentences: list[Sentence] = []
        async for page in self._backend.sessions.pages(self.session):
            for event in page.events:
                if isinstance(event, Error):
                    raise RefusalError(Code.UNAVAILABLE, event.message)
            sentences += page.finals(language)
        return sentences

    async def _is_taken(self) -> bool:
        return await self._backend.intake.backlog(self.session) <= 0

    async def _until(self, condition: Callable[[], Awaitable[bool]]) -> None:
        changed, began = asyncio.Event(), time.monotonic()
        with self._backend.changes.watch(self.session, changed.set):
            while not await condition():
                if await self._request.is_disconnected():
                    raise RefusalError(Code.UNAVAILABLE, "the client has gone")
                if time.monotonic() - began > PATIENCE_S:
                    raise RefusalError(Code.UNAVAILABLE, "the workers did not answer; see /readyz")
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), POLL_S)
                changed.clear()


@asynccontextmanager
async def errand(backend: Backend, request: Request) -> AsyncIterator[Errand]:
    """However it ends, nothing of it stays in Redis."""
    if len(backend.texts) >= limits.MAX_TEXTS_AT_ONCE:
        raise RefusalError(Code.FULL, f"at most {limits.MAX_TEXTS_AT_ONCE} texts are taken at once")
    running = Errand(backend, request)
    backend.texts.add(running.session)
    try:
        for stage, workers in (await backend.fleet.workers()).items():
            if not workers:
                raise RefusalError(Code.UNAVAILABLE, f"no {stage} is running; see /readyz")
        await backend.intake.open_text(running.connection)
        yield running
    finally:
        backend.texts.remove(running.session)
        await backend.registry.delete(running.session)
