"""An asynchronous client for both sockets."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from types import TracebackType
from typing import Self
from urllib.parse import quote, urlencode, urlsplit

from pydantic import ValidationError
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from decalage.errors import UserError
from decalage.loopback import DEFAULT_URL, is_loopback
from decalage.protocol.events import EVENT, Captions, Done, Error, Event, Ready, Sentence
from decalage.protocol.messages import ClientMessage, Configure, End, Hypothesis, TimedWord

__all__ = ["Captions", "Sentence", "ServerError", "Speaker", "TimedWord", "Viewer"]


class ServerError(UserError):
    """The server refused something, or could not be reached (code `connection`)."""

    def __init__(self, code: str, message: str, seq: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.seq = seq


class _Client:
    ready: Ready
    """The server's greeting, once connected."""

    def __init__(
        self, url: str, session: str, path: str, query: dict[str, object], token: str | None
    ) -> None:
        self._url = url
        given = urlencode({name: value for name, value in query.items() if value}, doseq=True)
        base = re.sub("^http", "ws", url).rstrip("/")
        self._address = f"{base}/v1/sessions/{quote(session, safe='')}/{path}?{given}"
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    async def __aenter__(self) -> Self:
        try:
            # Events wait in memory until they are read, so sending first and reading later works.
            self._socket = await connect(
                self._address,
                additional_headers=self._headers,
                max_queue=None,
                max_size=None,
                # Speech for this machine must not leave it through a system-wide proxy.
                proxy=None if is_loopback(urlsplit(self._address).hostname or "") else True,
            )
        except InvalidStatus as error:
            raise _refusal(error) from error
        except (OSError, ValueError, WebSocketException) as error:
            raise ServerError("connection", f"cannot reach {self._url}: {error}") from error
        first = await anext(self.events())
        if isinstance(first, Ready):
            self.ready = first
            return self
        await self._socket.close()
        assert isinstance(first, Error)
        raise ServerError(first.code, first.message)

    async def __aexit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self._socket.close()

    async def events(self) -> AsyncIterator[Event]:
        """Every event up to and including `done`; errors too, as events."""
        while True:
            try:
                fields = json.loads(await self._socket.recv())
            except ConnectionClosed as error:
                raise _closed(error) from error
            if fields["type"] in ("ready", "ack", "captions", "error", "done"):
                event = EVENT.validate_python(fields)
                yield event
                if isinstance(event, Done):
                    return

    async def captions(self) -> AsyncIterator[Captions]:
        """The captions until the session is done. An error event raises `ServerError`."""
        async for event in self.events():
            if isinstance(event, Error):
                raise ServerError(event.code, event.message, event.seq)
            if isinstance(event, Captions):
                yield event


class Viewer(_Client):
    """Reads a session: `async with Viewer("talk", languages=["de"]) as viewer`."""

    def __init__(
        self,
        session: str,
        *,
        languages: Sequence[str] = (),
        after: str | None = None,
        url: str = DEFAULT_URL,
        token: str | None = None,
    ) -> None:
        super().__init__(url, session, "captions", {"language": languages, "after": after}, token)


class Speaker(_Client):
    """Speaks into a session, and reads it: `async with Speaker("talk", targets=["de"]) as talk`.

    Messages are numbered from where the server says that `stream` had got to.
    """

    def __init__(
        self,
        session: str,
        *,
        source: str = "en",
        targets: Sequence[str] = (),
        stream: str | None = None,
        after: str | None = None,
        url: str = DEFAULT_URL,
        token: str | None = None,
    ) -> None:
        query: dict[str, object] = {"source": source, "target": targets}
        super().__init__(
            url, session, "hypotheses", {**query, "stream": stream, "after": after}, token
        )
        self._seq = 0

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

    async def configure(self, *, targets: Sequence[str]) -> int:
        return await self._send(Configure(targets=list(targets)))

    async def end(self) -> int:
        """Finish the session. The last captions and `done` follow."""
        return await self._send(End())

    async def _send(self, message: ClientMessage) -> int:
        seq = self._seq = message.seq = max(self._seq, self.ready.seq or 0) + 1
        try:
            await self._socket.send(message.model_dump_json(exclude_none=True))
        except ConnectionClosed as error:
            raise _closed(error) from error
        return seq


def _closed(error: ConnectionClosed) -> ServerError:
    return ServerError("connection", f"the connection closed before the session was done: {error}")


def _refusal(error: InvalidStatus) -> ServerError:
    try:
        answer = Error.model_validate_json(error.response.body)
    except ValidationError:
        return ServerError("connection", str(error))
    return ServerError(answer.code, answer.message)
