"""Connects to Redis, and keeps time by its clock."""

import time
from typing import Any

from redis import BusyLoadingError, Redis, RedisError, asyncio
from redis.asyncio.retry import Retry as AsyncRetry
from redis.backoff import ConstantBackoff, NoBackoff
from redis.retry import Retry

from decalage.bus import keys
from decalage.errors import UserError

_OPTIONS: dict[str, Any] = {"decode_responses": True, "protocol": 2, "socket_timeout": 10}
# How long ingest waits for Redis to come back before it gives up on a socket or a request.
OUTAGE_S = 15
_RETRY_S = 0.1

# Typed loosely, because redis-py's annotations cover every shape of reply at once.
AsyncRedis = Any


def connect(url: str) -> Redis:
    """Connect, and check that what is stored there is in our format."""
    try:
        # A retry after a lost reply would store a command twice.
        redis: Redis = Redis.from_url(url, retry=Retry(NoBackoff(), 0), **_OPTIONS)
        loading = Retry(ConstantBackoff(_RETRY_S), -1, (BusyLoadingError,))
        loading.call_with_retry(
            lambda: redis.set(keys.FORMAT_KEY, keys.FORMAT, nx=True), lambda _: None
        )
        stored = redis.get(keys.FORMAT_KEY)
    except (RedisError, ValueError) as error:
        raise UserError(f"cannot use Redis: {error}") from error
    if stored != keys.FORMAT:
        raise UserError(
            f"Redis holds sessions of format {stored!r}, and this release reads "
            f"format {keys.FORMAT}; upgrade Decalage"
        )
    return redis


def connect_async(url: str) -> AsyncRedis:
    """Connect for ingest. It repeats a command that fails, so every write must be idempotent."""
    retry = AsyncRetry(ConstantBackoff(_RETRY_S), round(OUTAGE_S / _RETRY_S))
    pool = asyncio.BlockingConnectionPool.from_url(url, retry=retry, **_OPTIONS)
    return asyncio.Redis.from_pool(pool)


class RedisClock:
    """Unix seconds as the Redis server counts them, so that hosts agree on a word's times."""

    RESYNC_S = 10.0

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self.synchronise()

    def synchronise(self) -> None:
        """Take the offset from the quickest of a few round trips."""
        samples = []
        for _ in range(5):
            before = time.monotonic()
            seconds, microseconds = self._redis.time()
            after = time.monotonic()
            samples.append((after - before, seconds + microseconds / 1e6 - (before + after) / 2))
        self._offset: float = min(samples)[1]

    def __call__(self) -> float:
        return time.monotonic() + self._offset
