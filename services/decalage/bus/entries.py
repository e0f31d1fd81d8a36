"""Reads what waits for a worker."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from redis import Redis

from decalage.bus import keys
from decalage.protocol.stages import Clock, Stage

# The most entries taken from one partition at a time. A session's are merged into one turn.
BATCH_ENTRIES = 256
# What the translator puts off is in its checkpoint, which each turn reads and writes whole. So it
# is given only this much weight at a time, and no more of a flood while it has some put off.
FLOOD_WEIGHT = 500
# The longest wait for entries, and so the longest before a stop or a new lease is noticed.
POLL_S = 0.25


@dataclass
class Entry:
    """A message in an inbox or, with no `id`, a timer that is due."""

    session: str
    partition: int
    id: str = ""
    message: str = ""
    weight: int = 0
    caught_up: bool = True
    """Whether nothing waits behind it in its partition, bar what was read with it."""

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

    due = [session for session, at in timers.items() if at <= now]
    entries, behind = [], set()
    for inbox, stored in found:
        partition = inboxes[inbox]
        waiting = [_entry(partition, entry_id, fields) for entry_id, fields in stored]
        taken = _rationed(waiting, due) if stage == "translator" else waiting
        if len(waiting) == BATCH_ENTRIES or len(taken) < len(waiting):
            behind.add(partition)
        entries += taken
    heard = {entry.session for entry in entries}
    entries += [Entry(s, keys.partition_of(s)) for s in due if s not in heard]
    for entry in entries:
        entry.caught_up = entry.partition not in behind
    return entries


def _entry(partition: int, entry_id: str, fields: dict[str, str]) -> Entry:
    weight = int(fields.pop(keys.WEIGHT, 0))
    ((session, message),) = fields.items()
    return Entry(session, partition, entry_id, message, weight)


def _rationed(waiting: list[Entry], due: list[str]) -> list[Entry]:
    weights = Counter[str]()
    for entry in waiting:
        weights[entry.session] += entry.weight
    taken = Counter[str]()
    for at, entry in enumerate(waiting):
        is_busy = entry.session in due or taken[entry.session] >= FLOOD_WEIGHT
        if is_busy and weights[entry.session] > FLOOD_WEIGHT:
            return waiting[:at]
        taken[entry.session] += entry.weight
    return waiting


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
