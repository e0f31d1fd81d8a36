"""The tokens of speakers and viewers, and what each lets its holder do."""

import hmac
import re
from base64 import urlsafe_b64encode
from typing import NamedTuple

from starlette.requests import HTTPConnection

from decalage.ingest.backend import Backend

_TOKEN = re.compile(r"(speaker|viewer)\.(session|room)\.([A-Za-z0-9_-]{1,64})\.[A-Za-z0-9_-]{22}")
# Anything that these do not name is the operator's alone.
_FOR_ANYONE = re.compile(r"/(|speak|view|overlay|openapi\.json|v1/languages|v1/qr\.svg)")
_OF_ONE = re.compile(
    r"/v1/(session|room)s/([^/]+)(|/captions|/transcript\.\w+|/latency/words|/hypotheses)"
)


class Grant(NamedTuple):
    scope: str
    kind: str
    name: str

    async def covers(self, backend: Backend, kind: str, name: str) -> bool:
        """A room's token covers each of the room's sessions too."""
        if (self.kind, kind) == ("room", "session"):
            settings = await backend.sessions.settings(name)
            return settings is not None and settings.room == self.name
        return (self.kind, self.name) == (kind, name)

    async def allows(self, backend: Backend, request: HTTPConnection) -> bool:
        path, method = request.scope["path"], request.scope.get("method", "GET")
        query = request.query_params
        if method != "GET":  # that route checks what is asked for
            return (self.scope, method, path) == ("speaker", "POST", "/v1/tokens")
        if path == "/v1/latency" and "session" in query:
            return await self.covers(backend, "session", query["session"])
        if not (address := _OF_ONE.fullmatch(path)):
            return bool(_FOR_ANYONE.fullmatch(path))
        kind, name, part = address.groups()
        if part == "/hypotheses":
            if self.scope != "speaker":
                return False
            # Only the operator puts a session of its own naming into a room.
            if "room" in query and not await Grant("", "room", query["room"]).covers(
                backend, kind, name
            ):
                return False
        return await self.covers(backend, kind, name)


def _signed(grant: Grant, salt: str, operator: str) -> str:
    """The salt never leaves Redis, so a token is no help in guessing the operator's."""
    claim = ".".join(grant)
    digest = hmac.digest(f"{salt} {operator}".encode(), claim.encode(), "sha256")
    return f"{claim}.{urlsafe_b64encode(digest)[:22].decode()}"


async def issue(backend: Backend, grant: Grant) -> str | None:
    """The same token each time, until it is revoked; None if the server needs none."""
    if not backend.policy.token:
        return None
    salt = await backend.registry.salt(grant.kind, grant.name, create=True)
    return _signed(grant, salt or "", backend.policy.token)


async def verify(backend: Backend, token: str) -> Grant | None:
    if not (parts := _TOKEN.fullmatch(token)):
        return None
    grant = Grant(*parts.groups())
    salt = await backend.registry.salt(grant.kind, grant.name)
    is_ours = salt and hmac.compare_digest(token, _signed(grant, salt, backend.policy.token or ""))
    return grant if is_ours else None
