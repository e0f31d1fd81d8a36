"""The speaking sockets and the reading sockets, of sessions and of rooms."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from redis import RedisError

from decalage.bus.intake import Connection
from decalage.ingest import opening, pacing
from decalage.ingest.backend import Backend, backend_of, check_name
from decalage.ingest.feed import Feed
from decalage.ingest.query import Query
from decalage.ingest.refusals import error_of
from decalage.ingest.speaker import Speaker
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.events import Error, Ready
from decalage.protocol.messages import FINALS_ONLY

router = APIRouter()

# How long a socket that reads nothing is given to take the error that ends it.
FAREWELL_S = 5.0
# What sending to a closed socket raises, depending on who noticed the close first.
_GONE = (WebSocketDisconnect, RuntimeError)
_SPEAKING = ("source", "target", "stream", "captions", "steadiness", "format")


@router.websocket("/v1/sessions/{session}/hypotheses")
async def speak(socket: WebSocket, session: str) -> None:
    async with _accepted(socket) as backend:
        check_name(session)
        query = Query(socket, *_SPEAKING, "room", "resume")
        if (room := query.given.get("room")) is not None:
            check_name(room, "room's name")
        await _speak(socket, backend, query, session, room, await _cursor(backend, query, session))


@router.websocket("/v1/rooms/{room}/hypotheses")
async def speak_in_room(socket: WebSocket, room: str) -> None:
    async with _accepted(socket) as backend:
        check_name(room, "room's name")
        query = Query(socket, *_SPEAKING)
        session = await opening.session_of(backend, room)
        is_same_talk = query.after()[1] == session
        cursor = await _cursor(backend, query, session) if is_same_talk else 0
        await _speak(socket, backend, query, session, room, cursor)


@router.websocket("/v1/sessions/{session}/captions")
async def view(socket: WebSocket, session: str) -> None:
    async with _accepted(socket) as backend:
        check_name(session)
        query = Query(socket, "language")
        languages, cursor = query.languages(), await _cursor(backend, query, session)
        ready = Ready(session=session, source=None, targets=[])
        if settings := await backend.sessions.settings(session):
            ready.source, ready.targets = settings.source, settings.targets
            # The speaker may yet add a target, but only one that the server has.
            await backend.targets(settings.source, (languages or set()) - {*settings.languages})
        feed = Feed(socket, backend, languages)
        with _counted(backend):
            await _converse(socket, feed, feed.session(ready, cursor), _deaf(socket, feed))


@router.websocket("/v1/rooms/{room}/captions")
async def view_room(socket: WebSocket, room: str) -> None:
    async with _accepted(socket) as backend:
        check_name(room, "room's name")
        query = Query(socket, "language")
        talks = await backend.registry.talks(room)
        talk, cursor = next((t for t in talks if t.session == query.after()[1]), None), 0
        if talk:
            cursor = await _cursor(backend, query, talk.session)
        elif talks and not await backend.sessions.is_done(talks[-1].session):
            talk = talks[-1]
        feed = Feed(socket, backend, query.languages())
        with _counted(backend):
            sending = feed.room(room, talk, cursor, talks[-1].joined if talks else 0.0)
            await _converse(socket, feed, sending, _deaf(socket, feed))


async def _speak(
    socket: WebSocket, backend: Backend, query: Query, session: str, room: str | None, cursor: int
) -> None:
    given = query.given
    feed = Feed(socket, backend, () if query.choice("captions", "all", "none") == "none" else None)
    connection = Connection(session, given.get("stream", ""))
    adapter = query.adapter()
    steadiness = query.choice("steadiness", *map(str, range(FINALS_ONLY + 1)))
    if query.choice("resume", "true", "false") == "true":
        connection, ready = await opening.resume_session(backend, session, connection.stream)
    else:
        level = int(steadiness) if steadiness else None
        wish = opening.Wish(given.get("source"), given.getlist("target"), level, room)
        ready = await opening.open_session(backend, connection, wish)
    speaker = Speaker(backend, connection, feed, adapter)

    async def listen() -> None:
        async with aclosing(pacing.read_ahead(pacing.frames(socket))) as frames:
            async for frame in frames:
                await speaker.take(frame)

    backend.speakers[session] += 1
    try:
        await _converse(socket, feed, feed.session(ready, cursor, connection), listen)
    finally:
        backend.speakers -= Counter([session])


def _deaf(socket: WebSocket, feed: Feed) -> Callable[[], Awaitable[None]]:
    async def listen() -> None:
        async for _ in pacing.frames(socket):
            fault = "this socket only sends captions; speak on /v1/sessions/{id}/hypotheses"
            feed.reply(Error(code=Code.INVALID_MESSAGE, message=fault))

    return listen


@contextmanager
def _counted(backend: Backend) -> Iterator[None]:
    if backend.fleet.viewers >= (most := backend.policy.max_viewers):
        raise RefusalError(Code.FULL, f"the server takes at most {most} viewers (--max-viewers)")
    backend.fleet.viewers += 1
    try:
        yield
    finally:
        backend.fleet.viewers -= 1


async def _cursor(backend: Backend, query: Query, session: str) -> int:
    offset, owner = query.after()
    length = (await backend.sessions.page(session, offset, 1)).length if offset else 0
    if owner in (None, session) and offset <= length:
        return offset
    raise RefusalError(Code.INVALID_REQUEST, "after is not a cursor of this session")


@asynccontextmanager
async def _accepted(socket: WebSocket) -> AsyncIterator[Backend]:
    """Accept first, because a browser cannot read why a handshake was refused."""
    await socket.accept()
    try:
        yield await backend_of(socket)
    except (RefusalError, RedisError) as error:
        await _refuse(socket, error)


async def _refuse(socket: WebSocket, error: Exception, feed: Feed | None = None) -> None:
    event = error_of(error)
    with suppress(TimeoutError, *_GONE):
        async with asyncio.timeout(FAREWELL_S):
            if feed:
                await feed.flush_replies()
            await socket.send_text(event.model_dump_json())
            await socket.close(Code(event.code).close, event.code)


async def _converse(
    socket: WebSocket,
    feed: Feed,
    sending: Coroutine[None, None, None],
    listen: Callable[[], Awaitable[None]],
) -> None:
    """Listen until the socket closes. Whatever befalls sending, every frame is taken."""

    async def send() -> None:
        try:
            with suppress(*_GONE):
                await sending
                await socket.close()
        except (RefusalError, RedisError) as error:
            await _refuse(socket, error, feed)

    sender = asyncio.create_task(send())
    try:
        await asyncio.sleep(0)  # so that `ready` goes first
        await listen()
    finally:
        sender.cancel()
