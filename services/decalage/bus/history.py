"""Reads recent latency a slot of time at a time."""

from collections.abc import AsyncIterator

from decalage.bus import keys
from decalage.bus.connection import AsyncRedis

# A slot may hold thousands of counts, so sockets are served between every few.
SLOTS_A_READ = 4


def slot_for(span_s: float) -> int:
    """The seconds in the finest slots that are kept for so long, or else in the coarsest."""
    fitting = (slot_s for slot_s, longest_s in keys.LATENCY_TIERS if span_s <= longest_s)
    return next(fitting, keys.LATENCY_TIERS[-1][0])


async def slots(
    redis: AsyncRedis, session: str | None, slot_s: int, since: float, now: float
) -> AsyncIterator[tuple[int, dict[str, int]]]:
    """When each slot with words in it starts, and its counts."""
    numbers = range(int(since // slot_s), int(now // slot_s) + 1)
    for i in range(0, len(numbers), SLOTS_A_READ):
        some = numbers[i : i + SLOTS_A_READ]
        async with redis.pipeline(transaction=False) as pipeline:
            for number in some:
                pipeline.hgetall(keys.latency(session, slot_s, number))
            found = await pipeline.execute()
        for number, counts in zip(some, found, strict=True):
            if counts:
                yield number * slot_s, {name: int(words) for name, words in counts.items()}
