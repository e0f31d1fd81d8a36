"""The HTTP routes that run an event: tokens, rooms, sessions and corrections."""

from typing import Annotated, Literal, Self
from urllib.parse import urlencode

from fastapi import APIRouter, Path, Query, Request
from pydantic import BaseModel, ConfigDict, Field, model_validator

from decalage.bus import edits
from decalage.bus.sessions import Settings
from decalage.ingest import grants
from decalage.ingest.backend import Id, Shared, check_name
from decalage.ingest.opening import current_of
from decalage.protocol import limits
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.languages import language_of

router = APIRouter()

Name = Annotated[str, Field(json_schema_extra={"pattern": limits.SESSION_ID})]


class TokenRequest(BaseModel):
    """Name either a session or a room."""

    model_config = ConfigDict(extra="forbid", strict=True)

    scope: Literal["speaker", "viewer"]
    session: Name | None = None
    room: Name | None = None

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.session is None) == (self.room is None):
            raise ValueError("give either session or room")
        return self


class Link(BaseModel):
    token: str | None = Field(description="Null if this server needs none")
    url: str = Field(description="The speaker's or the viewer's page, with the token")


class Room(BaseModel):
    room: str
    current: str | None = Field(description="The session that has not yet ended, if any")
    sessions: list[str] = Field(description="Oldest first")


class Session(BaseModel):
    id: str
    source: str
    targets: list[str]
    languages: list[str] = Field(description="All in which it may have captions")
    room: str | None
    opened: float | None = Field(description="Unix seconds")
    finished: float | None

    @classmethod
    def of(cls, session: str, settings: Settings) -> Self:
        return cls.model_validate({"id": session, **vars(settings)})


class SessionPage(BaseModel):
    sessions: list[Session]
    total: int
    next: int | None = Field(description="The next page's offset, if there is one")


class SetAside(BaseModel):
    entries: list[str] = Field(description="Each as it was queued for its worker")


class Change(BaseModel):
    """Give `language` and `text` to correct a sentence, or `hidden` to hide or restore it."""

    model_config = ConfigDict(extra="forbid", strict=True)

    language: str | None = Field(default=None, description="With `hidden`, all if none is named")
    text: str | None = Field(default=None, max_length=limits.MAX_CORRECTION_CHARACTERS)
    hidden: bool | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.text is None:
            if self.hidden is None:
                raise ValueError("give text or hidden")
        elif self.language is None:
            raise ValueError("text needs its language")
        elif not self.text.split():
            raise ValueError('text is empty; to remove a sentence, give "hidden": true')
        else:
            self.text = " ".join(self.text.split())  # exports have one sentence a line
        return self


@router.post("/v1/tokens")
async def make_token(backend: Shared, request: Request, asked: TokenRequest) -> Link:
    """A token and a link for one session or room. A speaker may make its own viewers'."""
    kind, name = ("room", asked.room or "") if asked.session is None else ("session", asked.session)
    check_name(name, "room's name" if kind == "room" else "session id")
    holder: grants.Grant | None = request.state.grant
    if holder and not (asked.scope == "viewer" and await holder.covers(backend, kind, name)):
        fault = "a speaker may only make a viewer's token for its own session or room"
        raise RefusalError(Code.FORBIDDEN, fault)
    token = await grants.issue(backend, grants.Grant(asked.scope, kind, name))
    base = (backend.policy.public_url or str(request.base_url)).rstrip("/")
    query = urlencode({kind: name, "token": token} if token else {kind: name})
    return Link(
        token=token, url=f"{base}/{'speak' if asked.scope == 'speaker' else 'view'}?{query}"
    )


@router.delete("/v1/sessions/{session}/tokens", status_code=204)
async def revoke_session_tokens(backend: Shared, session: Id) -> None:
    """Revoke the session's tokens. Sockets that are already open stay so."""
    check_name(session)
    await backend.registry.revoke("session", session)


@router.delete("/v1/rooms/{room}/tokens", status_code=204)
async def revoke_room_tokens(backend: Shared, room: Id) -> None:
    """Revoke the room's tokens. Sockets that are already open stay so."""
    check_name(room, "room's name")
    await backend.registry.revoke("room", room)


@router.get("/v1/rooms/{room}")
async def read_room(backend: Shared, room: Id) -> Room:
    """A room needs no setting up, so one that nobody has used is simply empty."""
    check_name(room, "room's name")
    current = await current_of(backend, room)
    sessions = [talk.session for talk in await backend.registry.talks(room)]
    return Room(room=room, current=current, sessions=sessions)


@router.get("/v1/sessions")
async def list_sessions(
    backend: Shared,
    offset: Annotated[int, Query(ge=0, le=limits.MAX_SEQ)] = 0,
    limit: Annotated[int, Query(ge=1, le=limits.MAX_PAGE_SESSIONS)] = 100,
) -> SessionPage:
    """The sessions that are stored, newest first."""
    ids, total = await backend.registry.newest(offset, limit)
    found = [(session, await backend.sessions.settings(session)) for session in ids]
    return SessionPage(
        sessions=[Session.of(session, settings) for session, settings in found if settings],
        total=total,
        next=offset + limit if offset + limit < total else None,
    )


@router.get("/v1/sessions/{session}")
async def read_session(backend: Shared, session: Id) -> Session:
    return Session.of(session, await backend.existing(session))


@router.delete("/v1/sessions/{session}", status_code=204)
async def delete_session(backend: Shared, session: Id) -> None:
    """Remove a session at once, live or finished, with its transcripts, timings and tokens."""
    await backend.existing(session)
    await backend.registry.delete(session)


@router.get("/v1/sessions/{session}/set-aside")
async def set_aside(backend: Shared, session: Id) -> SetAside:
    """The entries on which a worker failed."""
    await backend.existing(session)
    return SetAside(entries=await backend.sessions.set_aside(session))


@router.put("/v1/sessions/{session}/sentences/{index}", status_code=204)
async def edit_sentence(
    backend: Shared, session: Id, index: Annotated[int, Path(ge=0, le=10**9)], change: Change
) -> None:
    """Correct, hide or restore a final sentence. A correction is not translated again."""
    languages = (await backend.existing(session)).languages
    if change.language is not None:
        languages = [language_of(change.language)]
    redis = backend.sessions.redis
    if not await edits.edit(redis, session, index, languages, change.text, change.hidden):
        fault = f"session {session} has no final sentence {index} in {', '.join(languages)}"
        raise RefusalError(Code.NOT_FOUND, fault)
