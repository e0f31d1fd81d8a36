"""How the services are doing, across all of their replicas."""

import uuid

from pydantic import BaseModel, Field

from decalage.bus import keys
from decalage.bus.connection import AsyncRedis
from decalage.protocol.stages import Clock

# A replica's viewers stop counting this long after it last reported them.
REPORT_S = 5.0


class WorkerStatus(BaseModel):
    name: str
    partitions: int = Field(description="How many it holds")


class Status(BaseModel):
    workers: dict[str, list[WorkerStatus]] = Field(description="Each joins once its model loads")
    backlog: dict[str, int] = Field(description="Entries that wait for each stage")
    backlog_s: dict[str, float] = Field(description="How long the oldest of them has waited")
    sessions: int = Field(description="Those not yet finished")
    viewers: int


class Fleet:
    def __init__(self, redis: AsyncRedis, clock: Clock) -> None:
        self._redis = redis
        self._clock = clock
        self._name = uuid.uuid4().hex
        self._reported = 0
        self.viewers = 0
        """Of this replica."""

    async def report(self) -> None:
        """Tell the other replicas how many viewers this one has."""
        now, viewers = self._clock(), self.viewers
        if viewers or self._reported:
            async with self._redis.pipeline(transaction=True) as pipeline:
                pipeline.zrem(keys.VIEWERS, f"{self._name} {self._reported}")
                pipeline.zremrangebyscore(keys.VIEWERS, "-inf", now)
                if viewers:
                    pipeline.zadd(keys.VIEWERS, {f"{self._name} {viewers}": now + REPORT_S})
                await pipeline.execute()
            self._reported = viewers

    async def workers(self) -> dict[str, list[WorkerStatus]]:
        async with self._redis.pipeline(transaction=True) as pipeline:
            for stage in keys.STAGES:
                pipeline.zrangebyscore(keys.workers(stage), self._clock() * 1000, "+inf")
                pipeline.mget([keys.lease(stage, p) for p in range(keys.PARTITIONS)])
            replies = await pipeline.execute()
        workers: dict[str, list[WorkerStatus]] = {}
        for stage, names, fences in zip(keys.STAGES, replies[::2], replies[1::2], strict=True):
            owners = [fence.rpartition(" ")[0] for fence in fences if fence]
            workers[stage] = [
                WorkerStatus(name=n, partitions=owners.count(n)) for n in sorted(names)
            ]
        return workers

    async def status(self) -> Status:
        backlog: dict[str, int] = {}
        backlog_s: dict[str, float] = {}
        for stage in keys.STAGES:
            backlog[stage], backlog_s[stage] = await self._waiting(
                [keys.inbox(stage, partition) for partition in range(keys.PARTITIONS)]
            )
        reports = await self._redis.zrangebyscore(keys.VIEWERS, self._clock(), "+inf")
        others = [int(report.split()[1]) for report in reports if self._name not in report]
        return Status(
            workers=await self.workers(),
            backlog=backlog,
            backlog_s=backlog_s,
            sessions=await self._redis.zcard(keys.LIVE),
            viewers=self.viewers + sum(others),
        )

    async def _waiting(self, inboxes: list[str]) -> tuple[int, float]:
        async with self._redis.pipeline(transaction=True) as pipeline:
            for inbox in inboxes:
                pipeline.xlen(inbox).xrange(inbox, count=1)
            replies = await pipeline.execute()
        now = self._clock()
        # An entry's id starts with the millisecond at which Redis stored it.
        stored = [int(head[0][0].split("-")[0]) / 1000 for head in replies[1::2] if head]
        return sum(replies[::2]), round(now - min([now, *stored]), 3)
