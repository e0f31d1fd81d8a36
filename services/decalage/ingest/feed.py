"""Sends one socket its events."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import nullcontext
from typing import TypeVar

from fastapi import WebSocket

from decalage.bus import keys
from decalage.bus.intake import REFUSALS, Connection
from decalage.bus.log import Page
from decalage.bus.registry import Talk
from decalage.ingest.backend import Backend
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.events import Ack, Done, Error, Ready

# Unread replies beyond this many are dropped, oldest first.
MAX_REPLIES = 10_000

Found = TypeVar("Found")


class Position:
    """How much of a session a reader has seen."""

    def __init__(self, cursor: int, languages: Collection[str] | None) -> None:
        self.cursor = cursor
        self._languages = languages
        self._tails: dict[str, str] = {}

    def advance(self, page: Page) -> Iterator[str]:
        """The frames that take the reader to the end of `page`, which starts at its cursor."""
        self.cursor = page.end
        for text, language, tail, is_only_tail in page.frames:
            if language and self._languages is not None and language not in self._languages:
                continue
            if language and tail is not None:
                if is_only_tail and tail == self._tails.get(language):
                    continue
                self._tails[language] = tail
            yield text


class Feed:
    """Nothing queues for a slow reader but replies: it reads the log later and skips drafts."""

    def __init__(self, socket: WebSocket, backend: Backend, languages: Collection[str] | None):
        self._socket = socket
        self._backend = backend
        self._languages = languages
        self._replies: deque[Ack | Error] = deque(maxlen=MAX_REPLIES)
        self._wake = asyncio.Event()
        self._changed = True
        self._position = Position(0, languages)
        self.answering = asyncio.Lock()
        """Held while a message is being handled, so that its reply comes before `done`."""

    def reply(self, event: Ack | Error) -> None:
        if isinstance(event, Ack) and self._replies and isinstance(self._replies[-1], Ack):
            self._replies.pop()
        self._replies.append(event)
        self._wake.set()

    async def session(self, ready: Ready, cursor: int, speaker: Connection | None = None) -> None:
        """Send a talk from `ready` to `done`. Raise if it is deleted, or `speaker` is replaced."""
        position = self._position = Position(cursor, self._languages)
        exists = ready.source is not None

        async def look() -> bool:
            nonlocal exists
            page = await self._backend.changes.read(ready.session, position.cursor)
            if speaker and page.speaker != speaker.id:
                # A shared read may have begun before this speaker took over.
                page = await self._backend.sessions.page(ready.session, position.cursor)
            if exists and (page.speaker is None or page.length < position.cursor):
                raise RefusalError(Code.NOT_FOUND, REFUSALS[Code.NOT_FOUND])
            if speaker and page.speaker != speaker.id:
                raise RefusalError(Code.REPLACED, REFUSALS[Code.REPLACED])
            exists = page.speaker is not None
            await self._send(page)
            return page.is_done

        await self._socket.send_text(ready.model_dump_json())
        await self._watch(ready.session, look)
        async with self.answering:
            await self.flush_replies()
        await self._socket.send_text(Done().model_dump_json())

    async def room(self, room: str, talk: Talk | None, cursor: int, since: float) -> None:
        """Send `talk` from `cursor`, then each talk that joins the room after `since`."""
        talk = talk or await self._next_talk(room, since, None)
        while True:
            finished = None
            if settings := await self._backend.sessions.settings(talk.session):
                ready = Ready(
                    session=talk.session, source=settings.source, targets=settings.targets
                )
                try:
                    await self.session(ready, cursor)
                    finished = talk.session
                except RefusalError:  # it was deleted, and the room goes on
                    await self._socket.send_text(Done().model_dump_json())
            talk, cursor = await self._next_talk(room, talk.joined, finished), 0

    async def _next_talk(self, room: str, since: float, finished: str | None) -> Talk:
        """Wait for it. The `finished` talk is still on the screens, so its edits are passed on."""

        async def look() -> Talk | None:
            nonlocal finished
            if finished:
                page = await self._backend.changes.read(finished, self._position.cursor)
                if page.speaker is None:
                    finished = None
                else:
                    await self._send(page)
            talks = await self._backend.registry.talks(room, since)
            return talks[0] if talks else None

        changes = self._backend.changes
        with changes.watch(finished, self._note_change) if finished else nullcontext():
            return await self._watch(keys.room(room), look)

    async def _send(self, page: Page) -> None:
        for frame in self._position.advance(page):
            await self._socket.send_text(frame)
        if page.start + len(page.events) < page.length:
            self._note_change()

    async def flush_replies(self) -> None:
        while self._replies:
            await self._socket.send_text(self._replies.popleft().model_dump_json())

    async def _watch(self, topic: str, look: Callable[[], Awaitable[Found | None]]) -> Found:
        """Look now and after each change, until something is found. Send replies meanwhile."""
        self._changed = True
        with self._backend.changes.watch(topic, self._note_change):
            while True:
                self._wake.clear()
                await self.flush_replies()
                if self._changed:
                    self._changed = False
                    if found := await look():
                        return found
                await self._wake.wait()

    def _note_change(self) -> None:
        self._changed = True
        self._wake.set()
