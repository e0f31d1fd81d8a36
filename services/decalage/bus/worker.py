"""The shell around a stage's core: reads its inboxes and commits what it makes."""

import json
import logging
import threading
import time
from collections import defaultdict
from typing import Any, Generic

from redis import Redis, RedisError

from decalage.bus import keys
from decalage.bus.commit import Commit
from decalage.bus.connection import RedisClock
from decalage.bus.leases import Leases
from decalage.protocol.languages import Pairs
from decalage.protocol.stages import Core, Input, State, Turn

# The most entries taken from one partition at a time. A session's are merged into one turn.
BATCH_ENTRIES = 256
# The longest wait for entries, and so the longest before a stop or a new lease is noticed.
POLL_S = 0.25

logger = logging.getLogger(__name__)


def announce_pairs(redis: Redis, pairs: Pairs) -> None:
    """Tell ingest which languages to accept."""
    redis.set(keys.LANGUAGE_PAIRS, json.dumps(pairs))


class Worker(Generic[State, Input]):
    """Remembers nothing between batches, so any worker can take over from any other."""

    def __init__(self, redis: Redis, core: Core[State, Input]) -> None:
        self._redis = redis
        self._core = core
        self._clock = RedisClock(redis)
        self.leases = Leases(redis, core.stage)

    def run(self, stop: threading.Event) -> None:
        synchronised = time.monotonic()
        with self.leases.kept():
            while not stop.is_set():
                try:
                    if time.monotonic() - synchronised > RedisClock.RESYNC_S:
                        self._clock.synchronise()
                        synchronised = time.monotonic()
                    if not self.work():
                        stop.wait(POLL_S)
                except RedisError as error:
                    # Whether or not the commit was stored, Redis knows, and it is read afresh.
                    logger.warning("Redis failed; trying again: %s", error)
                    stop.wait(1.0)

    def work(self) -> bool:
        """Wait briefly for one batch and do it. Return False if the leases allowed no work."""
        stage, fences = self._core.stage, self.leases.held
        if not fences:
            return False
        timers = self._timers(fences)
        wait_s = min([POLL_S, *(at - self._clock() for at in timers.values())])
        inboxes = {keys.inbox(stage, partition): partition for partition in fences}
        read: Any = self._redis.xread(
            dict.fromkeys(inboxes, 0), BATCH_ENTRIES, block=max(1, int(wait_s * 1000))
        )

        now = self._clock()
        commit = Commit(stage, now)
        waiting = defaultdict[str, list[Input]](list, {s: [] for s in timers if timers[s] <= now})
        behind = set()
        for inbox, entries in read:
            for _, fields in entries:
                ((session, message),) = fields.items()
                waiting[session].append(self._core.input_type.model_validate_json(message))
            commit.acknowledge(inboxes[inbox], entries[-1][0])
            if len(entries) == BATCH_ENTRIES:
                behind.add(inboxes[inbox])
        if not waiting:
            return True

        needed = {p: fences[p] for p in map(keys.partition_of, waiting)}
        stored = self._redis.mget(
            [keys.lease(stage, partition) for partition in needed]
            + [keys.checkpoint(session, stage) for session in waiting]
        )
        # Without the lease, these checkpoints may already be past the entries just read.
        if stored[: len(needed)] != list(needed.values()):
            return False
        checkpoints = stored[len(needed) :]
        turns = [
            Turn(
                self._core.state_type.model_validate_json(checkpoint) if checkpoint else None,
                messages,
                caught_up=keys.partition_of(session) not in behind,
            )
            for (session, messages), checkpoint in zip(waiting.items(), checkpoints, strict=True)
        ]
        self._core.process(turns, self._clock)
        for session, turn in zip(waiting, turns, strict=True):
            commit.add(session, turn)
        return commit.store(self._redis, needed)

    def _timers(self, fences: dict[int, str]) -> dict[str, float]:
        """Our sessions whose timers fall due within one wait."""
        soon: Any = self._redis.zrangebyscore(
            keys.timers(self._core.stage), "-inf", self._clock() + POLL_S, withscores=True
        )
        return {session: at for session, at in soon if keys.partition_of(session) in fences}
