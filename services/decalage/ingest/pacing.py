"""Slows a socket that sends faster than the server can follow. No frame is dropped."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator

from fastapi import WebSocket

from decalage.ingest.backend import Backend
from decalage.protocol import limits

Frame = str | None
"""None stands for a binary frame."""

# A socket may run this far ahead of the rate limits.
BURST_S = 2.0
# Frames wait in memory up to this size, so that the socket's pings and its close are still seen.
READ_AHEAD_CHARACTERS = 8 << 20
_FRAME_OVERHEAD = 100

# A session's backlog, in words, past which each of its frames is held: alone, and beside others.
ALONE_WORDS = 1_000
SHARED_WORDS = 150
# A longer hold would pass for silence, and close a sentence.
LONGEST_HOLD_S = 1.0
# Past this, nothing more is taken until the workers catch up.
MOST_WORDS = 20_000
POLL_S = 0.02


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


async def hold(backend: Backend, session: str, backlog: int) -> None:
    """Wait while the session has more than its share of work queued."""
    if backlog <= SHARED_WORDS:
        return
    allowed = ALONE_WORDS if await backend.registry.attended() <= 1 else SHARED_WORDS
    until = time.monotonic() + LONGEST_HOLD_S
    while backlog > (allowed if time.monotonic() < until else MOST_WORDS):
        await asyncio.sleep(POLL_S)
        backlog = await backend.intake.backlog(session)
