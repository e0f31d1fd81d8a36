"""Finds the entry that makes a batch fail, whether it raises an error or kills the process."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from redis import Redis

from decalage.bus import keys
from decalage.bus.entries import Entry
from decalage.protocol.stages import Stage

# Workers die for other reasons too, so an entry is blamed only when, alone, it has killed so many.
DEATHS = 3
REMEMBERED_S = 600


class DeadlyEntryError(Exception):
    """Stands for the failure that the workers who died of it could not report."""


class Suspects:
    """The entries of a batch that failed are tried again one at a time."""

    def __init__(self, redis: Redis, stage: Stage) -> None:
        self._redis = redis
        self._stage = stage
        self._names: set[str] = set()
        self._tried: dict[int, str] = {}
        """The fence under which each partition last had its first batch."""

    def accuse(self, entries: Sequence[Entry]) -> None:
        self._names.update(entry.name for entry in entries)

    def first(self, entries: Sequence[Entry], fences: Mapping[int, str]) -> Entry | None:
        """The entry to try alone, if any. Suspects always lead their partitions."""
        if taken := self._newly_taken(entries, fences):
            deaths = self._redis.mget([self._key(str(partition)) for partition in taken])
            for partition, died in zip(taken, deaths, strict=True):
                if int(died or 0) > 1:
                    self.accuse([entry for entry in entries if entry.partition == partition])
                    self._tried[partition] = fences[partition]
        if not self._names:
            return None
        self._names.intersection_update(entry.name for entry in entries)
        return next((entry for entry in entries if entry.name in self._names), None)

    @contextmanager
    def trying_batch(self, entries: Sequence[Entry], fences: Mapping[int, str]) -> Iterator[None]:
        """A batch that kills a worker is its successor's first, so only first batches are noted."""
        taken = self._newly_taken(entries, fences)
        self._tried.update({partition: fences[partition] for partition in taken})
        with self._noted([str(partition) for partition in taken]):
            yield

    @contextmanager
    def trying_alone(self, entry: Entry) -> Iterator[None]:
        if int(self._redis.get(self._key(entry.name)) or 0) >= DEATHS:
            raise DeadlyEntryError
        with self._noted([entry.name]):
            yield

    def acquit(self, entry: Entry) -> None:
        """The entry has been done, or set aside."""
        self._names.discard(entry.name)
        cleared = [entry.name, *map(str, () if self._names else self._tried)]
        self._redis.delete(*map(self._key, cleared))

    @contextmanager
    def _noted(self, works: list[str]) -> Iterator[None]:
        """Count an attempt that only this process's survival takes back."""
        if not works:
            yield
            return
        with self._redis.pipeline() as pipeline:
            for key in map(self._key, works):
                pipeline.incr(key)
                pipeline.expire(key, REMEMBERED_S)
            pipeline.execute()
        try:
            yield
        finally:
            self._redis.delete(*map(self._key, works))

    def _newly_taken(self, entries: Sequence[Entry], fences: Mapping[int, str]) -> list[int]:
        partitions = {entry.partition for entry in entries}
        return [p for p in partitions if self._tried.get(p) != fences[p]]

    def _key(self, work: str) -> str:
        return keys.attempts(self._stage, work)
