"""An asynchronous client for both sockets. `decalage.client.sync` has the same without `await`."""

import asyncio
import uuid
from collections.abc import Sequence
from contextlib import suppress
from types import TracebackType
from urllib.parse import quote

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from decalage.client.link import RECONNECT_S, TIMEOUT_S, Link, ServerError
from decalage.loopback import DEFAULT_URL
from decalage.protocol import limits
from decalage.protocol.codes import Code
from decalage.protocol.events import Ack, Captions, Done, Edit, Error, Event, Ready, Sentence
from decalage.protocol.messages import ClientMessage, Configure, End, Hypothesis, TimedWord

__all__ = ["Captions", "Edit", "Sentence", "ServerError", "Speaker", "TimedWord", "Viewer"]

# Sending waits while this many messages are unacknowledged.
WINDOW_MESSAGES = 1_000


def _path(session: str | None, room: str | None, socket: str) -> str:
    if session is not None:
        return f"/v1/sessions/{quote(session, safe='')}/{socket}"
    if room is not None:
        return f"/v1/rooms/{quote(room, safe='')}/{socket}"
    raise ValueError("name a session or a room")


class Viewer(Link):
    """Reads a session or a room: `async with Viewer("talk", languages=["de"]) as viewer`."""

    def __init__(
        self,
        session: str | None = None,
        *,
        room: str | None = None,
        languages: Sequence[str] = (),
        after: str | None = None,
        url: str | Sequence[str] = DEFAULT_URL,
        token: str | None = None,
        reconnect_s: float = RECONNECT_S,
        timeout_s: float = TIMEOUT_S,
    ) -> None:
        super().__init__(url, token, after, reconnect_s, timeout_s)
        self._path = _path(session, room, "captions")
        self._languages = languages
        self._is_endless = session is None
        self._talk = ""
        self._is_done: dict[str, bool] = {}
        """Of each talk that a room has shown."""

    def _address(self) -> tuple[str, dict[str, object]]:
        return self._path, {"language": self._languages}

    def _is_news(self, event: Event) -> bool:
        """A room greets a returning viewer again, from the talk of its last cursor on."""
        if isinstance(event, Ready):
            self._talk = event.session
            if self._talk in self._is_done:
                return False
            self.ready, self._is_done[self._talk] = event, False
        elif self._is_done.get(self._talk):
            return isinstance(event, Edit | Error)
        elif isinstance(event, Done):
            self._is_done[self._talk] = True
        return True


class Speaker(Link):
    """Speaks into a session, and reads it: `async with Speaker("talk", targets=["de"]) as talk`.

    It numbers its messages, and keeps each until it is acknowledged, to resend after a drop.
    """

    def __init__(
        self,
        session: str | None = None,
        *,
        room: str | None = None,
        source: str | None = None,
        targets: Sequence[str] = (),
        steadiness: int | None = None,
        stream: str | None = None,
        after: str | None = None,
        url: str | Sequence[str] = DEFAULT_URL,
        token: str | None = None,
        reconnect_s: float = RECONNECT_S,
        timeout_s: float = TIMEOUT_S,
    ) -> None:
        super().__init__(url, token, after, reconnect_s, timeout_s)
        self._path = _path(session, room, "hypotheses")
        self._stream = stream or uuid.uuid4().hex
        self._query: dict[str, object] = {
            "source": source,
            "target": targets,
            "steadiness": None if steadiness is None else str(steadiness),
            "room": session and room,
        }
        self._seq = 0
        self._unacknowledged: dict[int, str] = {}
        self._sending = asyncio.Lock()
        self._progress = asyncio.Event()
        self._is_over = False

    async def send(
        self,
        final: str | list[TimedWord] = "",
        partial: str | list[TimedWord] = "",
        *,
        start: float | None = None,
        end: float | None = None,
        speaker: str | None = None,
    ) -> int:
        """Send the words that just became final and all flexible ones. Return the `seq`."""
        return await self._send(
            Hypothesis(final=final, partial=partial, start=start, end=end, speaker=speaker)
        )

    async def configure(
        self,
        *,
        source: str | None = None,
        targets: Sequence[str] | None = None,
        glossary: list[dict[str, str]] | None = None,
        steadiness: int | None = None,
    ) -> int:
        """Change what is given, from the next sentence on."""
        languages = None if targets is None else list(targets)
        return await self._send(
            Configure(source=source, targets=languages, glossary=glossary, steadiness=steadiness)
        )

    async def end(self) -> int:
        """Finish the session. The last captions and `done` follow."""
        return await self._send(End())

    async def __aexit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        """Leaving the block in the ordinary way waits until all that was sent is stored."""
        try:
            if kind is None:
                await self._wait_until_at_most(0)
        finally:
            await super().__aexit__(kind, error, traceback)

    async def _send(self, message: ClientMessage) -> int:
        await self._wait_until_at_most(WINDOW_MESSAGES - 1)
        async with self._sending:
            self._check_open()
            seq = message.seq = self._seq + 1
            text = message.model_dump_json(exclude_none=True)
            if len(text.encode()) > limits.MAX_MESSAGE_BYTES:
                fault = f"a message holds at most {limits.MAX_MESSAGE_BYTES} bytes"
                raise ServerError(Code.TOO_LARGE, fault)
            self._seq, self._unacknowledged[seq] = seq, text
            with suppress(ConnectionClosed):  # the next connection sends it
                await self._socket.send(text)
        return seq

    async def _wait_until_at_most(self, count: int) -> None:
        while len(self._unacknowledged) > count:
            self._check_open()
            self._progress.clear()
            await self._progress.wait()

    def _check_open(self) -> None:
        if self._is_over:
            raise self._failure or ServerError(Code.SESSION_FINISHED, "the session has finished")

    def _address(self) -> tuple[str, dict[str, object]]:
        return self._path, {**self._query, "stream": self._stream}

    async def _connected(self, socket: ClientConnection) -> None:
        self._path, self._query = _path(self.ready.session, None, "hypotheses"), {"resume": "true"}
        async with self._sending:
            self._socket = socket
            self._seq = max(self._seq, self.ready.seq or 0)
            self._forget(self.ready.seq or 0)
            with suppress(ConnectionClosed):
                for text in list(self._unacknowledged.values()):
                    await socket.send(text)

    def _is_news(self, event: Event) -> bool:
        if isinstance(event, Ack):
            self._forget(event.seq)
        elif isinstance(event, Error) and event.seq is not None:
            self._unacknowledged.pop(event.seq, None)
            self._progress.set()
        return True

    def _forget(self, stored: int) -> None:
        while (oldest := next(iter(self._unacknowledged), stored + 1)) <= stored:
            del self._unacknowledged[oldest]
        self._progress.set()

    def _stopped(self) -> None:
        self._is_over = True
        self._progress.set()
