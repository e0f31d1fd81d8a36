"""Reads what waits for a worker."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from redis import Redis

from decalage.bus import keys
from decalage.protocol.stages import Clock, Stage

# The most entries taken from one partition at a time. A session's are merged into one turn.
BATCH_ENTRIES = 256
# The longest wait for entries, and so the longest before a stop or a new lease is noticed.
POLL_S = 0.25


@dataclass(frozen=True)
class Entry:
    """A message in an inbox or, with no `id`, a timer that is due."""

    session: str
    partition: int
    caught_up: bool
    """Whether nothing waits behind it in its partition, bar what was read with it."""
    id: str = ""
    message: str = ""
    weight: int = 0

    @property
    def name(self) -> str:
        return f"{self.session} {self.id}"


def read(redis: Redis, stage: Stage, partitions: Collection[int], clock: Clock) -> list[Entry]:
    """Wait briefly for entries. Each partition's come in order, and timers come after all."""
    soon: Any = redis.zrangebyscore(keys.timers(stage), "-inf", clock() + POLL_S, withscores=True)
    timers = {session: at for session, at in soon if keys.partition_of(session) in partitions}
    wait_s = min([POLL_S, *(at - clock() for at in timers.values())])
    inboxes = {keys.inbox(stage, partition): partition for partition in partitions}
    block_ms = max(1, int(wait_s * 1000)) if wait_s > 0 else None
    found: Any = redis.xread(dict.fromkeys(inboxes, 0), BATCH_ENTRIES, block=block_ms)
    now = clock()

    entries = []
    behind = {inboxes[inbox] for inbox, stored in found if len(stored) == BATCH_ENTRIES}
    for inbox, stored in found:
        partition = inboxes[inbox]
        for entry_id, fields in stored:
            weight = int(fields.pop(keys.WEIGHT, 0))
            ((session, message),) = fields.items()
            timers.pop(session, None)
            entries.append(
                Entry(session, partition, partition not in behind, entry_id, message, weight)
            )
    for session, at in timers.items():
        if at <= now:
            partition = keys.partition_of(session)
            entries.append(Entry(session, partition, partition not in behind))
    return entries


def is_draining(redis: Redis) -> bool:
    """Whether any stage has both work that is due and a live worker to do it."""
    seconds, microseconds = redis.time()
    now = seconds + microseconds / 1e6
    with redis.pipeline(transaction=True) as pipeline:
        for stage in keys.STAGES:
            pipeline.zcount(keys.workers(stage), now * 1000, "+inf")
            pipeline.zcount(keys.timers(stage), "-inf", now)
            for partition in range(keys.PARTITIONS):
                pipeline.xlen(keys.inbox(stage, partition))
        counts = pipeline.execute()
    size = keys.PARTITIONS + 2
    return any(counts[i] and any(counts[i + 1 : i + size]) for i in range(0, len(counts), size))
