"""Slows a socket that sends faster than the server can follow. No frame is dropped."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator

from fastapi import WebSocket

from decalage.bus.intake import Stored
from decalage.ingest.backend import Backend
from decalage.protocol import limits

Frame = str | None
"""None stands for a binary frame."""

# A socket may run this far ahead of the rate limits.
BURST_S = 2.0
# Frames wait in memory up to this size, so that the socket's pings and its close are still seen.
READ_AHEAD_CHARACTERS = 8 << 20
_FRAME_OVERHEAD = 100

# Each of these counts a message as one word more than it makes final.
# Nobody speaks this fast for this long, so a live speaker is not held for a busy worker.
SPEECH_WORDS_A_SECOND = 60
SPEECH_BURST_S = 4.0
# The backlog past which a faster sender's frames are held: alone, and beside other speakers.
ALONE_WORDS = 1_000
SHARED_WORDS = 40
# A longer hold would pass for silence, and close a sentence.
LONGEST_HOLD_S = 1.0
# Past this, nothing more is taken from anyone until the workers catch up with the session.
MOST_WORDS = 20_000
POLL_S = 0.01


async def frames(socket: WebSocket) -> AsyncIterator[Frame]:
    """A socket's frames until it closes, no faster than the rate limits."""
    due = 0.0
    while (received := await socket.receive())["type"] == "websocket.receive":
        size = len(received.get("text") or received.get("bytes") or "")
        now = time.monotonic()
        cost_s = max(1 / limits.MAX_FRAMES_A_SECOND, size / limits.MAX_CHARACTERS_A_SECOND)
        due = max(due, now - BURST_S) + cost_s
        yield received.get("text")
        # Even a wait of nothing lets other sockets have their turn.
        await asyncio.sleep(due - now)


async def read_ahead(source: AsyncIterator[Frame]) -> AsyncGenerator[Frame]:
    """The same frames, read while the earlier ones are still being handled."""
    queue = asyncio.Queue[list[Frame]]()
    size, taken = 0, asyncio.Event()

    async def read() -> None:
        nonlocal size
        try:
            async for frame in source:
                queue.put_nowait([frame])
                size += len(frame or "") + _FRAME_OVERHEAD
                while size > READ_AHEAD_CHARACTERS:
                    taken.clear()
                    await taken.wait()
        finally:
            queue.put_nowait([])

    reader = asyncio.create_task(read())
    try:
        while item := await queue.get():
            size -= len(item[0] or "") + _FRAME_OVERHEAD
            taken.set()
            yield item[0]
    finally:
        reader.cancel()


class Throttle:
    """Keeps one session from queueing more than its share of work."""

    def __init__(self, backend: Backend, session: str) -> None:
        self._backend = backend
        self._session = session
        self._backlog = 0
        self._due = 0.0
        """When speech would have got through all that has been stored."""

    def note(self, stored: Stored) -> None:
        now = time.monotonic()
        due = max(self._due, now - SPEECH_BURST_S) + stored.weight / SPEECH_WORDS_A_SECOND
        self._backlog, self._due = stored.backlog, min(due, now + LONGEST_HOLD_S)

    async def wait(self) -> None:
        allowed = SHARED_WORDS
        if self._is_over(allowed) and await self._backend.registry.attended() <= 1:
            allowed = ALONE_WORDS
        while self._is_over(allowed):
            await asyncio.sleep(POLL_S)
            self._backlog = await self._backend.intake.backlog(self._session)

    def _is_over(self, allowed: int) -> bool:
        return self._backlog > (allowed if time.monotonic() < self._due else MOST_WORDS)
