"""Who may reach the server."""

import hmac
import re

from redis import RedisError
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from decalage.ingest import grants
from decalage.ingest.backend import Backend, backend_of
from decalage.ingest.refusals import error_response
from decalage.loopback import is_loopback
from decalage.protocol.codes import Code, RefusalError

_OPEN = re.compile(r"/healthz|/readyz|/static/[^/]+")
_PROXY_HEADERS = (
    *("forwarded", "via", "x-real-ip"),
    *("x-forwarded-for", "x-forwarded-host", "x-forwarded-proto"),
)
_HOST = re.compile(r"(\[.+\]|[^:]+)(?::(\d+))?")


class Access:
    """With a token, demands one. Without, admits only this machine's own programs and pages.

    It leaves the token's grant in the request's `state.grant`, which is None for the operator.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan":
            request = HTTPConnection(scope)
            backend = await backend_of(request)
            request.state.grant = None
            try:
                if not backend.policy.token:
                    _check_local(request)
                elif not _OPEN.fullmatch(scope["path"]):
                    request.state.grant = await _check_token(request, backend, backend.policy.token)
            except (RefusalError, RedisError) as error:
                app = error_response(error)
        await app(scope, receive, send)


async def _check_token(
    request: HTTPConnection, backend: Backend, operator: str
) -> grants.Grant | None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    given = (given if scheme.lower() == "bearer" else request.query_params.get("token", "")).strip()
    if hmac.compare_digest(given.encode(), operator.encode()):
        return None
    grant = await grants.verify(backend, given)
    if grant is None:
        fault = "this token is wrong or has been revoked" if given else "this needs a token"
        raise RefusalError(
            Code.UNAUTHORIZED, f"{fault}; give one in Authorization: Bearer, or in ?token="
        )
    if not await grant.allows(backend, request):
        fault = f"this is a {grant.scope}'s token for {grant.kind} {grant.name}, and no more"
        raise RefusalError(Code.FORBIDDEN, fault)
    return grant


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
    # An image or a script is fetched with no Origin. Following a link shows another site nothing.
    elif request.headers.get("sec-fetch-site", "").endswith("-site") and (
        request.headers.get("sec-fetch-dest") != "document"
    ):
        fault = "a page of another site made the request"
    # Unless it is told to, nginx adds no header, but then it speaks HTTP/1.0.
    elif request.scope["http_version"] == "1.0" or any(map(request.headers.get, _PROXY_HEADERS)):
        fault = "the request came through a proxy"
    else:
        return
    raise RefusalError(Code.FORBIDDEN, f"{fault}; to allow that, start the server with a token")
