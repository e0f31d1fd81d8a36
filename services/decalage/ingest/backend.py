"""What the routes share, and the checks that several of them make."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated

from fastapi import Depends, Path
from starlette.requests import HTTPConnection

from decalage.bus.changes import Changes
from decalage.bus.connection import AsyncRedis
from decalage.bus.fleet import Fleet
from decalage.bus.intake import Intake
from decalage.bus.registry import Registry
from decalage.bus.sessions import Sessions, Settings
from decalage.ingest.policy import Policy
from decalage.protocol import limits
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.languages import Pairs, language_of, targets_of
from decalage.protocol.stages import Clock

# How long a request waits for the very first translator to say what it translates.
STARTUP_WAIT_S = 30

# For OpenAPI only: `check_name` gives the clearer refusal.
Id = Annotated[str, Path(json_schema_extra={"pattern": limits.SESSION_ID})]


def check_name(name: str, what: str = "session id") -> None:
    if not re.fullmatch(limits.SESSION_ID, name):
        raise RefusalError(Code.INVALID_REQUEST, f"a {what} is 1 to 64 of A-Z a-z 0-9 _ -")


class Backend:
    def __init__(self, redis: AsyncRedis, clock: Clock, policy: Policy) -> None:
        self.clock = clock
        self.policy = policy
        self.sessions = Sessions(redis)
        self.changes = Changes(self.sessions)
        self.intake = Intake(redis, clock)
        self.registry = Registry(redis, clock)
        self.fleet = Fleet(redis, clock)
        self.speakers = Counter[str]()
        """This replica's speaking sockets, by session."""
        self.texts: set[str] = set()
        """The whole texts under way here. They take turns, a piece at a time."""
        self.text_turn = asyncio.Lock()

    async def existing(self, session: str) -> Settings:
        check_name(session)
        if settings := await self.sessions.settings(session):
            return settings
        raise RefusalError(Code.NOT_FOUND, f"there is no session {session}")

    async def pairs(self) -> Pairs:
        for _ in range(STARTUP_WAIT_S * 10):
            if (pairs := await self.sessions.pairs()) is not None:
                return pairs
            await asyncio.sleep(0.1)
        raise RefusalError(Code.UNAVAILABLE, "no translator has started yet; see /readyz")

    def source(self, tag: str) -> str:
        language, allowed = language_of(tag), self.policy.sources
        if allowed and language not in allowed:
            fault = f"this server does not take {language}; supported: {', '.join(allowed)}"
            raise RefusalError(Code.UNSUPPORTED_LANGUAGE, fault)
        return language

    async def targets(self, source: str, tags: Iterable[str]) -> list[str]:
        return targets_of(source, tags, await self.pairs()) if tags else []


async def backend_of(request: HTTPConnection) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Shared = Annotated[Backend, Depends(backend_of)]
