"""The speaking socket and the reading socket."""

import asyncio
import re
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from redis import RedisError
from starlette.types import Message as Frame

from decalage.bus.sessions import Connection
from decalage.ingest.backend import Backend, check_session_id
from decalage.ingest.feed import Feed, Position
from decalage.ingest.speaker import Speaker
from decalage.protocol import limits
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.events import Ack, Error, Ready
from decalage.protocol.languages import language_of, targets_of

router = APIRouter()

# What sending to a closed socket raises, depending on who noticed the close first.
_GONE = (WebSocketDisconnect, RuntimeError)


@router.websocket("/v1/sessions/{session}/hypotheses")
async def speak(socket: WebSocket, session: str) -> None:
    backend: Backend = socket.app.state.backend
    query = socket.query_params
    async with _accepted(socket):
        _check_query(socket, session, "source", "target", "stream", "captions")
        captions = query.get("captions", "all")
        if captions not in ("all", "none"):
            raise RefusalError(Code.INVALID_REQUEST, "captions is all or none")
        position = Position(await _cursor(socket, session), () if captions == "none" else None)
        source = language_of(query.get("source", "en"))
        name = uuid.uuid4().hex
        speaker = Speaker(backend, Connection(session, query.get("stream") or name, name), source)
        targets, seq = await speaker.open(query.getlist("target"))
        ready = Ready(session=session, source=source, targets=targets, seq=seq)
        await _converse(socket, ready, position, speaker.take)


@router.websocket("/v1/sessions/{session}/captions")
async def view(socket: WebSocket, session: str) -> None:
    backend: Backend = socket.app.state.backend

    async def refuse(_: Frame) -> Error:
        fault = "this socket only sends captions; speak on /v1/sessions/{id}/hypotheses"
        return Error(code=Code.INVALID_MESSAGE, message=fault)

    async with _accepted(socket):
        _check_query(socket, session, "language")
        languages = {language_of(tag) for tag in socket.query_params.getlist("language")}
        position = Position(await _cursor(socket, session), languages or None)
        ready = Ready(session=session, source=None, targets=[], seq=None)
        if settings := await backend.sessions.settings(session):
            ready.source, ready.targets = settings.source, settings.targets
            # The speaker may yet add a target, but only one that the server has.
            if others := languages.difference(settings.languages):
                targets_of(settings.source, others, await backend.pairs())
        await _converse(socket, ready, position, refuse)


def _check_query(socket: WebSocket, session: str, *names: str) -> None:
    """A misspelt `target` would silently give no translation, so unknown names are refused."""
    check_session_id(session)
    known = (*names, "after", "token")
    for name, value in socket.query_params.multi_items():
        if name not in known:
            fault = f"unknown query parameter {name[:40]!r}; supported: {', '.join(known)}"
        elif name != "token" and len(value) > limits.MAX_NAME_CHARACTERS:
            fault = f"{name} holds at most {limits.MAX_NAME_CHARACTERS} characters"
        elif len(socket.query_params.getlist(name)) > limits.MAX_TARGETS:
            fault = f"{name} is given at most {limits.MAX_TARGETS} times"
        else:
            continue
        raise RefusalError(Code.INVALID_REQUEST, fault)


async def _cursor(socket: WebSocket, session: str) -> int:
    after = socket.query_params.get("after") or "0"
    if re.fullmatch(r"[0-9]{1,12}", after):
        page = await socket.app.state.backend.sessions.page(session, int(after), 1)
        if int(after) <= page.length:
            return int(after)
    raise RefusalError(Code.INVALID_REQUEST, "after is not a cursor of this session")


@asynccontextmanager
async def _accepted(socket: WebSocket) -> AsyncIterator[None]:
    """Accept first, because a browser cannot read why a handshake was refused."""
    await socket.accept()
    try:
        yield
    except (RefusalError, RedisError) as error:
        await _refuse(socket, error)


async def _refuse(socket: WebSocket, error: RefusalError | RedisError) -> None:
    if not isinstance(error, RefusalError):
        error = RefusalError(Code.UNAVAILABLE, "Redis failed; reconnect and resend by seq")
    with suppress(*_GONE):
        await socket.send_text(Error(code=error.code, message=str(error)).model_dump_json())
        await socket.close(error.code.close, error.code)


async def _converse(
    socket: WebSocket,
    ready: Ready,
    position: Position,
    take: Callable[[Frame], Awaitable[Ack | Error | None]],
) -> None:
    """Take frames until the socket closes. Whatever befalls sending, every frame is taken."""
    feed = Feed(socket, socket.app.state.backend.changes, ready.session, position)

    async def send() -> None:
        try:
            with suppress(*_GONE):
                await socket.send_text(ready.model_dump_json())
                await feed.run()
                await socket.close()
        except RedisError as error:
            await _refuse(socket, error)

    sender = asyncio.create_task(send())
    try:
        while (frame := await socket.receive())["type"] == "websocket.receive":
            async with feed.answering:
                if reply := await take(frame):
                    feed.reply(reply)
    finally:
        sender.cancel()
