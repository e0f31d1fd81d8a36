"""Wakes the readers of a session or a room when it changes, over one Redis connection for all."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from redis import RedisError

from decalage.bus import keys
from decalage.bus.log import Page
from decalage.bus.sessions import Sessions

# A connection that is quiet for this long is pinged, and one that stays quiet is replaced.
QUIET_S = 2.0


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
                await self._relay()
            except RedisError:
                self._wake_all()  # so that they find out too
                await asyncio.sleep(0.1)

    async def _relay(self) -> None:
        async with self._sessions.redis.pubsub() as channel:
            await channel.subscribe(keys.CHANGES)
            is_pinged = False
            while (message := await channel.get_message(timeout=QUIET_S)) or not is_pinged:
                is_pinged = not message
                if not message:
                    await channel.ping()
                elif message["type"] == "subscribe":
                    self._wake_all()  # before a subscription, anything may have changed unseen
                elif message["type"] == "message":
                    self._wake(message["data"])

    def _wake_all(self) -> None:
        for topic in self._audiences:
            self._wake(topic)

    def _wake(self, topic: str) -> None:
        if audience := self._audiences.get(topic):
            audience.reads = {}
            for wake in audience.wakers:
                wake()

    @contextmanager
    def watch(self, topic: str, wake: Callable[[], None]) -> Iterator[None]:
        """`topic` is a session's id or a room's key."""
        audience = self._audiences.setdefault(topic, _Audience())
        audience.wakers.add(wake)
        try:
            yield
        finally:
            audience.wakers.remove(wake)
            if not audience.wakers:
                del self._audiences[topic]

    async def read(self, session: str, cursor: int) -> Page:
        """Read a watched session. Readers at the same cursor share one read."""
        reads = self._audiences[session].reads
        if cursor not in reads:
            reads[cursor] = asyncio.create_task(self._sessions.page(session, cursor))
            reads[cursor].add_done_callback(lambda _: reads.pop(cursor))
        return await asyncio.shield(reads[cursor])
