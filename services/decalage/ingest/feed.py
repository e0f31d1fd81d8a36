"""Sends one socket its events."""

import asyncio
from collections import deque
from collections.abc import Collection, Iterator

from fastapi import WebSocket

from decalage.bus.changes import Changes
from decalage.bus.sessions import Page
from decalage.protocol.events import Ack, Captions, Done, Error, Event, Sentence

# Unread replies beyond this many are dropped, oldest first.
MAX_REPLIES = 10_000


class Position:
    """How much of a session a reader has seen."""

    def __init__(self, cursor: int, languages: Collection[str] | None) -> None:
        self.cursor = cursor
        self._languages = languages
        self._tails: dict[str, list[Sentence]] = {}

    def advance(self, page: Page) -> Iterator[Event]:
        """The events that take the reader to the end of `page`, which starts at its cursor."""
        # A tail follows the whole log, so it waits for the last page.
        is_last = self.cursor + len(page.events) >= page.length
        tails = {key: tail.sentences for key, tail in page.tails.items() if is_last}
        latest = {e.language: e for e in page.events if isinstance(e, Captions)}
        for event in page.events:
            # The cursor stays before `done`, so a reader that resumes from it is told again.
            self.cursor += not isinstance(event, Done)
            if isinstance(event, Captions):
                tail = tails.get(event.language, []) if event is latest[event.language] else []
                yield from self._captions(event.language, event.sentences, tail)
            elif not isinstance(event, Done):
                yield event
        for language, tail in tails.items():
            if tail != self._tails.get(language):
                yield from self._captions(language, [], tail)
        if page.events and isinstance(page.events[-1], Done):
            yield page.events[-1]

    def _captions(
        self, language: str, finals: list[Sentence], tail: list[Sentence]
    ) -> Iterator[Captions]:
        self._tails[language] = tail
        if self._languages is None or language in self._languages:
            yield Captions(language=language, cursor=str(self.cursor), sentences=finals + tail)


class Feed:
    """Nothing queues for a slow reader but replies: it reads the log later and skips drafts."""

    def __init__(self, socket: WebSocket, changes: Changes, session: str, position: Position):
        self._socket = socket
        self._changes = changes
        self._session = session
        self._position = position
        self._replies: deque[Ack | Error] = deque(maxlen=MAX_REPLIES)
        self._wake = asyncio.Event()
        self._changed = True
        self.answering = asyncio.Lock()
        """Held while a message is being handled, so that its reply comes before `done`."""

    def reply(self, event: Ack | Error) -> None:
        if isinstance(event, Ack) and self._replies and isinstance(self._replies[-1], Ack):
            self._replies.pop()
        self._replies.append(event)
        self._wake.set()

    async def _flush_replies(self) -> None:
        while self._replies:
            await self._socket.send_text(self._replies.popleft().model_dump_json())

    async def run(self) -> None:
        """Send until the session is done."""
        with self._changes.watch(self._session, self._note_change):
            while True:
                self._wake.clear()
                await self._flush_replies()
                if self._changed and await self._send_page():
                    return
                await self._wake.wait()

    def _note_change(self) -> None:
        self._changed = True
        self._wake.set()

    async def _send_page(self) -> bool:
        self._changed = False
        page = await self._changes.read(self._session, self._position.cursor)
        for event in self._position.advance(page):
            if isinstance(event, Done):
                async with self.answering:
                    await self._flush_replies()
            await self._socket.send_text(event.model_dump_json())
            if isinstance(event, Done):
                return True
        if self._position.cursor < page.length:
            self._note_change()
        return False
