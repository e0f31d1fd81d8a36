"""The browser pages, and what only they need."""

import io
from pathlib import Path
from typing import Annotated

import segno
from fastapi import APIRouter, Query, Request, Response
from fastapi.staticfiles import StaticFiles

from decalage.protocol.codes import Code, RefusalError

router = APIRouter()

_FOLDER = Path(__file__).parent / "static"
_FILES = StaticFiles(directory=_FOLDER)
_NAMES = {path.name for path in _FOLDER.iterdir()}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'",
    # An address may hold a token.
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
MAX_QR_BYTES = 1000


@router.get("/static/{name}", include_in_schema=False)
async def static(request: Request, name: str) -> Response:
    if name not in _NAMES:
        raise RefusalError(Code.NOT_FOUND, "there is no such file")
    response = await _FILES.get_response(name, request.scope)
    response.headers.update(_HEADERS)
    return response


@router.get("/", include_in_schema=False)
async def index(request: Request) -> Response:
    return await static(request, "index.html")


@router.get("/v1/qr.svg", response_class=Response)
def qr_code(text: Annotated[str, Query(min_length=1)]) -> Response:
    """`text` as a QR code."""
    if len(text.encode()) > MAX_QR_BYTES:
        raise RefusalError(Code.INVALID_REQUEST, f"text holds at most {MAX_QR_BYTES} bytes")
    image = io.BytesIO()
    segno.make_qr(text).save(image, kind="svg", light="white", omitsize=True)
    return Response(image.getvalue(), media_type="image/svg+xml", headers=_HEADERS)
