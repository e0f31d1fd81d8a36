"""Reads what a session is, and what the workers made of it."""

import json
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Self

from decalage.bus import keys
from decalage.bus.connection import AsyncRedis
from decalage.bus.log import Page, read_event
from decalage.protocol.events import Captions, Done
from decalage.protocol.languages import Pairs
from decalage.protocol.timings import WordRecord

# A long log is read this many events at a time, so that sockets are served in between.
PAGE_EVENTS = 200


@dataclass(frozen=True)
class Settings:
    source: str
    targets: list[str]
    languages: list[str]
    """The source, then all else that has ever been spoken or a target."""
    room: str | None
    opened: float | None
    ended: bool
    """Whether it has had its `end`."""
    finished: float | None
    """When its last caption was stored."""
    connection: str
    stream: str | None
    """These two are of the speaker that connected last."""
    seqs: dict[str, int]
    """Each stream's last."""

    @classmethod
    def read(cls, fields: dict[str, str]) -> Self:
        ever = [name.removeprefix("target:") for name in fields if name.startswith("target:")]
        return cls(
            source=fields["source"],
            targets=fields["targets"].split(),
            languages=list(dict.fromkeys([fields["source"], *ever])),
            room=fields.get("room"),
            opened=float(fields["opened"]) if "opened" in fields else None,
            ended="ended" in fields,
            finished=float(fields["finished"]) if "finished" in fields else None,
            connection=fields["connection"],
            stream=fields.get("stream"),
            seqs={name[4:]: int(seq) for name, seq in fields.items() if name.startswith("seq:")},
        )


class Sessions:
    def __init__(self, redis: AsyncRedis) -> None:
        self.redis = redis

    async def settings(self, session: str) -> Settings | None:
        fields = await self.redis.hgetall(keys.settings(session))
        return Settings.read(fields) if fields else None

    async def page(self, session: str, start: int, count: int = PAGE_EVENTS) -> Page:
        async with self.redis.pipeline(transaction=True) as pipeline:
            pipeline.lrange(keys.log(session), start, start + count - 1).llen(keys.log(session))
            pipeline.hvals(keys.tails(session)).hgetall(keys.edits(session))
            pipeline.hget(keys.settings(session), "connection")
            stored, length, drafts, edits, speaker = await pipeline.execute()
        events, tails = ([read_event(event, edits) for event in part] for part in (stored, drafts))
        captions = [tail for tail in tails if isinstance(tail, Captions)]
        return Page(session, start, events, length, captions, speaker)

    async def pages(self, session: str) -> AsyncIterator[Page]:
        """The whole log so far."""
        start, length = 0, 1
        while start < length:
            page = await self.page(session, start)
            start, length = start + len(page.events), page.length
            yield page

    async def is_done(self, session: str) -> bool:
        return bool(await self.redis.lindex(keys.log(session), -1) == Done().model_dump_json())

    async def set_aside(self, session: str) -> list[str]:
        return list(await self.redis.lrange(keys.set_aside(session), 0, -1))

    async def word_records(
        self, session: str, start: int, count: int
    ) -> tuple[list[WordRecord], int]:
        """Some of the session's records, and how many there are. An edit blanks their words."""
        key = keys.word_records(session)
        async with self.redis.pipeline(transaction=True) as pipeline:
            pipeline.lrange(key, start, start + count - 1).llen(key).hkeys(keys.edits(session))
            stored, total, edits = await pipeline.execute()
        edited = {int(name.split()[1]) for name in edits}
        records = [WordRecord.model_validate_json(record) for record in stored]
        for record in records:
            if record.sentence in edited:
                record.word = ""
        return records, total

    async def histogram(
        self, session: str | None, now: float, window_s: float | None
    ) -> Counter[str]:
        """Latency counts for all time, or for a window rounded out to whole slots."""
        names = [keys.latency(session)]
        if window_s is not None:
            slot_s = next(slot for slot, longest in keys.LATENCY_TIERS if window_s <= longest)
            names = keys.latency_slots(session, slot_s, now - window_s, now)
        counts = Counter[str]()
        for name in names:  # one at a time, so that sockets are served in between
            counts.update({bin_: int(n) for bin_, n in (await self.redis.hgetall(name)).items()})
        return counts

    async def pairs(self) -> Pairs | None:
        """What the translator last announced; None if none has ever started."""
        stored = await self.redis.get(keys.LANGUAGE_PAIRS)
        return json.loads(stored) if stored else None
