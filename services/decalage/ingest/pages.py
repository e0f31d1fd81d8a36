"""The browser pages, and what only they need."""

import io
from pathlib import Path
from typing import Annotated

import segno
from fastapi import APIRouter, Query, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from decalage.ingest.backend import Id, Shared, check_name
from decalage.ingest.opening import current_of
from decalage.latency import dashboard
from decalage.protocol import limits
from decalage.protocol.codes import Code, RefusalError

router = APIRouter()

PAGES = ("speak", "view", "overlay", "edit", "dashboard")
MAX_QR_BYTES = 1000

_FOLDER = Path(__file__).parent / "static"
_FILES = StaticFiles(directory=_FOLDER)
_NAMES = {path.name for path in _FOLDER.iterdir()}
# These only read, so another site may put them in a frame.
_EMBEDDABLE = ("view.html", "overlay.html")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
)

Last = Annotated[int, Query(ge=0, le=limits.MAX_SEQ)]


class Start(BaseModel):
    cursor: str | None = Field(description="Give it as `after`; null if a room is between talks")


def _headers(name: str) -> dict[str, str]:
    framing = "" if name in _EMBEDDABLE else "; frame-ancestors 'none'"
    return {
        "Content-Security-Policy": _POLICY + framing,
        "Referrer-Policy": "no-referrer",  # an address may hold a token
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-cache",
    }


@router.get("/static/{name}", include_in_schema=False)
async def static(request: Request, name: str) -> Response:
    if name not in _NAMES:
        raise RefusalError(Code.NOT_FOUND, "there is no such file")
    response = await _FILES.get_response(name, request.scope)
    response.headers.update(_headers(name))
    return response


async def page(request: Request) -> Response:
    return await static(request, f"{request.scope['path'][1:] or 'index'}.html")


for _name in ("", *PAGES):
    router.add_api_route(f"/{_name}", page, include_in_schema=False)


@router.get("/v1/qr.svg", response_class=Response)
def qr_code(text: Annotated[str, Query(min_length=1)]) -> Response:
    """`text` as a QR code."""
    if len(text.encode()) > MAX_QR_BYTES:
        raise RefusalError(Code.INVALID_REQUEST, f"text holds at most {MAX_QR_BYTES} bytes")
    image = io.BytesIO()
    segno.make_qr(text).save(image, kind="svg", light="white", omitsize=True)
    return Response(image.getvalue(), media_type="image/svg+xml", headers=_headers("qr.svg"))


@router.get("/v1/sessions/{session}/captions")
async def session_start(backend: Shared, session: Id, last: Last = 0) -> Start:
    """Where to start on this address's socket, to get about the `last` sentences of a long talk."""
    languages = (await backend.existing(session)).languages
    length = (await backend.sessions.page(session, 0, 1)).length
    # The log has at most one event for each sentence and language, then `done`.
    return Start(cursor=f"{max(0, length - last * len(languages) - 1)}.{session}")


@router.get("/v1/rooms/{room}/captions")
async def room_start(backend: Shared, room: Id, last: Last = 0) -> Start:
    """The same for a room's current talk."""
    check_name(room, "room's name")
    current = await current_of(backend, room)
    return await session_start(backend, current, last) if current else Start(cursor=None)


@router.get("/v1/dashboard")
async def figures(
    backend: Shared,
    session: str | None = None,
    window: Annotated[float | None, Query(gt=0, le=limits.MAX_WINDOW_S)] = None,
    since: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0,
) -> dashboard.Figures:
    """Why captions are late, with each stage's latency over the last `window` seconds or ever."""
    if session is not None:
        await backend.existing(session)
    status, now = await backend.fleet.status(), backend.clock()
    return await dashboard.figures(
        backend.sessions, status, now, session=session, window_s=window, since=since
    )
