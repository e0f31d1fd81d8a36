"""What the routes share, and the checks that several of them make."""

import asyncio
import re
from dataclasses import dataclass

from decalage.bus.changes import Changes
from decalage.bus.sessions import Sessions, Settings
from decalage.protocol import limits
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.languages import Pairs
from decalage.protocol.stages import Clock

# How long a request waits for the very first translator to say what it translates.
STARTUP_WAIT_S = 30


def check_session_id(session: str) -> None:
    if not re.fullmatch(limits.SESSION_ID, session):
        raise RefusalError(Code.INVALID_REQUEST, "a session id is 1 to 64 of A-Z a-z 0-9 _ -")


@dataclass(frozen=True)
class Backend:
    sessions: Sessions
    changes: Changes
    clock: Clock

    async def existing(self, session: str) -> Settings:
        check_session_id(session)
        if settings := await self.sessions.settings(session):
            return settings
        raise RefusalError(Code.NOT_FOUND, f"there is no session {session}")

    async def pairs(self) -> Pairs:
        for _ in range(STARTUP_WAIT_S * 10):
            if (pairs := await self.sessions.pairs()) is not None:
                return pairs
            await asyncio.sleep(0.1)
        raise RefusalError(Code.UNAVAILABLE, "no translator has started yet; see /readyz")
