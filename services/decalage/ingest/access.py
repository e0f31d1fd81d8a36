"""Who may reach the server."""

import hmac
import re

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from decalage.errors import UserError
from decalage.loopback import is_loopback
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.events import Error

HEALTH_PATHS = ("/healthz", "/readyz")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_HOST = re.compile(r"(\[.+\]|[^:]+)(?::(\d+))?")


def require_token_if_public(host: str, public_url: str | None, token: str | None) -> None:
    if not token and (public_url or not is_loopback(host)):
        raise UserError(
            f"{public_url or host} can be reached from other machines, so it needs the "
            "operator's token: set DECALAGE_TOKEN (or --token) to a long random string"
        )


def error_response(refusal: RefusalError) -> JSONResponse:
    body = Error(code=refusal.code, message=str(refusal)).model_dump()
    challenge = {"WWW-Authenticate": "Bearer"} if refusal.code == Code.UNAUTHORIZED else None
    return JSONResponse(body, refusal.code.status, challenge)


class Access:
    """With a token, demands it. Without one, admits only this machine's own programs and pages."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan":
            try:
                if not self._token:
                    _check_local(HTTPConnection(scope))
                elif scope["path"] not in HEALTH_PATHS:
                    _check_token(HTTPConnection(scope), self._token)
            except RefusalError as refusal:
                app = error_response(refusal)
        await app(scope, receive, send)


def _check_token(request: HTTPConnection, token: str) -> None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        given = request.query_params.get("token", "")
    if not hmac.compare_digest(given.strip().encode(), token.encode()):
        raise RefusalError(
            Code.UNAUTHORIZED, "give the operator's token in Authorization: Bearer, or in ?token="
        )


def _loopback_port(address: str) -> str | None:
    """The port in `host:port`, or None unless the host is this machine."""
    match = _HOST.fullmatch(address)
    return (match[2] or "80") if match and is_loopback(match[1].strip("[]")) else None


def _check_local(request: HTTPConnection) -> None:
    host = request.headers.get("host", "")
    port = _loopback_port(host)
    # A foreign name that resolves to this machine is how a web page gets round its origin.
    if port is None:
        fault = "the Host header is not a loopback address"
    elif _loopback_port(request.headers.get("origin", host).removeprefix("http://")) != port:
        fault = "the Origin header is another site"
    elif any(header in request.headers for header in _PROXY_HEADERS):
        fault = "the request came through a proxy"
    else:
        return
    raise RefusalError(Code.FORBIDDEN, f"{fault}; to allow that, start the server with a token")
