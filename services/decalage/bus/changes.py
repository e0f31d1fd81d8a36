"""Wakes a session's readers when its captions change, over one Redis connection for all."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from redis import RedisError

from decalage.bus import keys
from decalage.bus.sessions import Page, Sessions

PAGE_EVENTS = 200


@dataclass
class _Audience:
    wakers: set[Callable[[], None]] = field(default_factory=set)
    reads: dict[int, asyncio.Task[Page]] = field(default_factory=dict)
    """Reads under way that began after the last change, by cursor."""


class Changes:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._audiences: dict[str, _Audience] = {}

    async def run(self) -> None:
        """Relay changes until cancelled."""
        while True:
            try:
                async with self._sessions.redis.pubsub() as channel:
                    await channel.subscribe(keys.CHANGES)
                    while True:
                        if message := await channel.get_message(timeout=5):
                            # Before a subscription, any session may have changed unseen.
                            everyone = message["type"] == "subscribe"
                            for session in self._audiences if everyone else [message["data"]]:
                                self._wake(session)
            except RedisError:
                await asyncio.sleep(0.5)

    def _wake(self, session: str) -> None:
        if audience := self._audiences.get(session):
            audience.reads = {}
            for wake in audience.wakers:
                wake()

    @contextmanager
    def watch(self, session: str, wake: Callable[[], None]) -> Iterator[None]:
        audience = self._audiences.setdefault(session, _Audience())
        audience.wakers.add(wake)
        try:
            yield
        finally:
            audience.wakers.remove(wake)
            if not audience.wakers:
                del self._audiences[session]

    async def read(self, session: str, cursor: int) -> Page:
        """Read a watched session. Readers at the same cursor share one read."""
        reads = self._audiences[session].reads
        if cursor not in reads:
            reads[cursor] = asyncio.create_task(self._sessions.page(session, cursor, PAGE_EVENTS))
            reads[cursor].add_done_callback(lambda _: reads.pop(cursor))
        return await asyncio.shield(reads[cursor])
