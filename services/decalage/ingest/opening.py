"""Lets a speaker into a session or a room."""

import secrets
import time
from dataclasses import dataclass

from decalage.bus.intake import REFUSALS, Connection
from decalage.bus.sessions import Settings
from decalage.ingest.backend import Backend
from decalage.protocol import limits
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.events import Ready
from decalage.protocol.messages import Configure
from decalage.protocol.stages import Open, Update

# With at least this many speakers, a queue this old shows that the workers have no room for more.
CROWD = 4
BEHIND_S = 5.0


@dataclass(frozen=True)
class Wish:
    """What a speaker's address asks for."""

    source: str | None
    targets: list[str]
    steadiness: int | None
    room: str | None


async def session_of(backend: Backend, room: str) -> str:
    """The room's current session, or an id for its next."""
    if current := await current_of(backend, room):
        return current
    stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime(backend.clock()))
    return f"{room[:40]}-{stamp}-{secrets.token_hex(3)}"


async def current_of(backend: Backend, room: str) -> str | None:
    for talk in (await backend.registry.talks(room))[-1:]:
        settings = await backend.sessions.settings(talk.session)
        if settings and not settings.ended:
            return talk.session
    return None


async def open_session(backend: Backend, connection: Connection, wish: Wish) -> Ready:
    """Start the session, or take it over."""
    session = connection.session
    settings = await backend.sessions.settings(session)
    source = backend.source(wish.source or (settings.source if settings else "en"))
    targets = await backend.targets(source, wish.targets)
    if settings:
        _check_return(settings, connection, wish.room)
        check_languages(settings, [source, *targets])
    else:
        await _check_capacity(backend)
    message = Open(
        stream=connection.stream or connection.id,
        source=source,
        targets=targets,
        steadiness=wish.steadiness,
    )
    stored = await backend.intake.open(connection, message, wish.room)
    if settings and settings.source != source:
        change, now = Configure(source=source, targets=targets), backend.clock()
        await backend.intake.store(connection, Update(arrived=now, forwarded=now, message=change))
    if wish.room:  # a room has one talk at a time
        for talk in (await backend.registry.talks(wish.room))[-3:-1]:
            await backend.intake.end(talk.session)
    return Ready(session=session, source=source, targets=targets, seq=stored.seq)


async def resume_session(backend: Backend, session: str, stream: str) -> tuple[Connection, Ready]:
    """Carry on after a dropped connection, with the session as it was left.

    It joins the old connection and replaces nothing, so an attempt that the client gave up on can
    do no harm by arriving late. Their `seq` keeps the two sockets' messages from doubling.
    """
    if not stream:
        raise RefusalError(Code.INVALID_REQUEST, "resume needs the stream's name")
    settings = await backend.existing(session)
    if settings.stream != stream:
        raise RefusalError(Code.REPLACED, REFUSALS[Code.REPLACED])
    if backend.speakers[session] >= limits.MAX_SESSION_SOCKETS:
        fault = f"a session has at most {limits.MAX_SESSION_SOCKETS} speaking sockets open"
        raise RefusalError(Code.FULL, fault)
    seq = settings.seqs.get(stream)
    ready = Ready(session=session, source=settings.source, targets=settings.targets, seq=seq)
    return Connection(session, stream, settings.connection), ready


def check_languages(settings: Settings, languages: list[str]) -> None:
    if len({*settings.languages, *languages}) > limits.MAX_SESSION_LANGUAGES:
        fault = f"a session has at most {limits.MAX_SESSION_LANGUAGES} languages in all"
        raise RefusalError(Code.TOO_LARGE, fault)


def _check_return(settings: Settings, connection: Connection, room: str | None) -> None:
    if room and settings.room not in (None, room):
        raise RefusalError(Code.INVALID_REQUEST, f"this session is in room {settings.room}")
    if len({*settings.seqs, connection.stream} - {""}) > limits.MAX_SESSION_STREAMS:
        fault = f"a session has at most {limits.MAX_SESSION_STREAMS} named streams"
        raise RefusalError(Code.TOO_LARGE, fault)


async def _check_capacity(backend: Backend) -> None:
    speakers, most = await backend.registry.attended(), backend.policy.max_sessions
    if speakers >= most:
        raise RefusalError(
            Code.FULL, f"the server takes at most {most} live sessions (--max-sessions)"
        )
    if speakers >= CROWD:
        for stage, waited_s in (await backend.fleet.status()).backlog_s.items():
            if waited_s > BEHIND_S:
                fault = f"the {stage} is {waited_s:.0f} s behind, so no new session may start"
                raise RefusalError(Code.FULL, fault)
