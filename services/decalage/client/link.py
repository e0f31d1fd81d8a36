"""A socket that reconnects by itself, and carries on from where it was."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from types import TracebackType
from typing import Self
from urllib.parse import urlencode, urlsplit

from pydantic import ValidationError
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from decalage.errors import UserError
from decalage.loopback import is_loopback
from decalage.protocol.codes import Code
from decalage.protocol.events import EVENT, Captions, Done, Error, Event, Ready

CONNECTION = "connection"
RECONNECT_S = 60.0
TIMEOUT_S = 2.0
# A server that has only just started may hold a connection for this long.
FIRST_TIMEOUT_S = 10.0
_PASSING = (CONNECTION, Code.UNAVAILABLE, Code.FULL)
_KNOWN = ("ready", "ack", "captions", "edit", "error", "done")


class ServerError(UserError):
    """The server refused something, or could not be reached (code `connection`)."""

    def __init__(self, code: str, message: str, seq: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.seq = seq


class Link:
    ready: Ready
    """The server's greeting. In a room, that of the latest talk, once there has been one."""
    _is_endless = False
    """Whether more talks follow a `done`."""

    def __init__(
        self,
        url: str | Sequence[str],
        token: str | None,
        after: str | None,
        reconnect_s: float,
        timeout_s: float,
    ) -> None:
        self._urls = [url] if isinstance(url, str) else list(url)
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._cursor = after
        self._reconnect_s = reconnect_s
        self._timeout_s = timeout_s
        # Events wait in memory until they are read, so sending first and reading later works.
        self._events = asyncio.Queue[Event | None]()
        self._failure: ServerError | None = None

    def _address(self) -> tuple[str, dict[str, object]]:
        """The path and the query of the next connection."""
        raise NotImplementedError

    async def _connected(self, socket: ClientConnection) -> None:
        self._socket = socket

    def _is_news(self, event: Event) -> bool:
        """Take note of an event, and say whether the program is to see it."""
        return True

    def _stopped(self) -> None:
        """No more events will come."""

    async def __aenter__(self) -> Self:
        await self._connect(0.0, FIRST_TIMEOUT_S)
        self._reader = asyncio.create_task(self._read())
        return self

    async def __aexit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._reader.cancel()
        await asyncio.wait([self._reader])
        await self._socket.close()

    async def events(self) -> AsyncIterator[Event]:
        """Every event up to and including the last `done`; errors too, as events."""
        while event := await self._events.get():
            yield event
        self._events.put_nowait(None)
        if self._failure:
            raise self._failure

    async def captions(self) -> AsyncIterator[Captions]:
        """The captions until the session is done. An error event raises `ServerError`."""
        async for event in self.events():
            if isinstance(event, Error):
                raise ServerError(event.code, event.message, event.seq)
            if isinstance(event, Captions):
                yield event

    async def _read(self) -> None:
        try:
            while not await self._read_until_closed():
                await asyncio.sleep(0.05)
                await self._connect(self._reconnect_s, self._timeout_s, is_again=True)
        except ServerError as error:
            self._failure = error
        except Exception as error:  # otherwise the events would seem to have ended in the usual way
            self._failure = ServerError(CONNECTION, f"cannot read the server's events: {error!r}")
        finally:
            self._events.put_nowait(None)
            self._stopped()

    async def _read_until_closed(self) -> bool:
        """Return whether the session is done, and raise if it is no use to connect again."""
        error = None
        try:
            while True:
                event = await _receive(self._socket)
                self._cursor = getattr(event, "cursor", None) or self._cursor
                if isinstance(event, Error):
                    error = event
                    if event.code == Code.UNAVAILABLE and event.seq is None:
                        continue
                if self._is_news(event):
                    self._events.put_nowait(event)
                if isinstance(event, Done) and not self._is_endless:
                    return True
        except ConnectionClosed as closed:
            # An error that ends the connection is also the reason given for the close.
            if (
                error
                and error.code != Code.UNAVAILABLE
                and closed.rcvd
                and closed.rcvd.reason == error.code
            ):
                raise ServerError(error.code, error.message) from closed
            if not self._reconnect_s:
                fault = f"the connection closed before the session was done: {closed}"
                raise ServerError(CONNECTION, fault) from closed
            return False

    async def _connect(
        self, patience_s: float, timeout_s: float, *, is_again: bool = False
    ) -> None:
        """Try each address at least once; after a drop, the one that dropped comes last."""
        deadline, tries = time.monotonic() + patience_s, 0
        while True:
            if is_again or tries:
                self._urls.append(self._urls.pop(0))
            try:
                return await self._connected(await self._open(self._urls[0], timeout_s))
            except ServerError as error:
                tries += 1
                is_late = tries >= len(self._urls) and time.monotonic() >= deadline
                if is_late or error.code not in _PASSING:
                    raise
            if not tries % len(self._urls):
                await asyncio.sleep(min(0.05 * tries, 1.0))

    async def _open(self, url: str, timeout_s: float) -> ClientConnection:
        path, query = self._address()
        given = {key: value for key, value in {**query, "after": self._cursor}.items() if value}
        address = f"{re.sub('^http', 'ws', url).rstrip('/')}{path}?{urlencode(given, doseq=True)}"
        try:
            socket = await connect(
                address,
                additional_headers=self._headers,
                max_queue=None,
                max_size=None,
                open_timeout=timeout_s,
                ping_interval=self._timeout_s / 4 if self._reconnect_s else None,
                ping_timeout=self._timeout_s,
                close_timeout=self._timeout_s / 8,
                # Speech for this machine must not leave it through a system-wide proxy.
                proxy=None if is_loopback(urlsplit(address).hostname or "") else True,
            )
            # A room that is between talks sends nothing.
            first = None if self._is_endless else await _receive(socket)
        except InvalidStatus as error:
            raise _refusal(error) from error
        except (OSError, ValueError, EOFError, WebSocketException) as error:
            raise ServerError(CONNECTION, f"cannot reach {url}: {error}") from error
        if isinstance(first, Error):
            await socket.close()
            raise ServerError(first.code, first.message)
        if isinstance(first, Ready):
            self.ready = first
        return socket


async def _receive(socket: ClientConnection) -> Event:
    while (fields := json.loads(await socket.recv()))["type"] not in _KNOWN:
        pass
    return EVENT.validate_python(fields)


def _refusal(error: InvalidStatus) -> ServerError:
    with suppress(ValidationError):
        answer = Error.model_validate_json(error.response.body)
        return ServerError(answer.code, answer.message)
    return ServerError(CONNECTION, str(error))
