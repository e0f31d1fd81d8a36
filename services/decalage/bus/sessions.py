"""Ingest's side of Redis: stores what speakers send, and reads what the workers made."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any, get_args

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from decalage.bus import keys
from decalage.bus.connection import OPTIONS
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.events import EVENT, Captions, Event
from decalage.protocol.languages import Pairs
from decalage.protocol.messages import Configure, End
from decalage.protocol.stages import Open, Stage, Update
from decalage.protocol.timings import WordRecord

# Checks a message against the session, stores it and sets the fields after ARGV[7], atomically.
# Returns a refusal's code or '', and the stream's last `seq` or ''.
_STORE = """
local session, update, connection, source, stream, seq = unpack(ARGV, 1, 6)
local ended, speaker, spoken, last = unpack(
  redis.call('HMGET', KEYS[1], 'ended', 'connection', 'source', stream))
if seq ~= '' and last and tonumber(seq) <= tonumber(last) then return {'', last} end
if ended then return {'session_finished', ''} end
if source ~= '' then
  if spoken and spoken ~= source then return {'unsupported', ''} end
  redis.call('HSET', KEYS[1], 'connection', connection, 'source', source)
elseif speaker ~= connection then
  return {'replaced', ''}
end
redis.call('XADD', KEYS[2], '*', session, update)
if seq ~= '' then redis.call('HSET', KEYS[1], stream, seq) last = seq end
for i = 7, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) end
return {'', last or ''}
"""

_REFUSALS = {
    Code.SESSION_FINISHED: "this session has finished; speak into a new session id",
    Code.UNSUPPORTED: "this session has another source language; use a new session id",
    Code.REPLACED: "a newer connection has taken over this session",
}


@dataclass(frozen=True)
class Connection:
    """One speaker's socket."""

    session: str
    stream: str
    id: str


@dataclass(frozen=True)
class Settings:
    source: str
    targets: list[str]
    languages: list[str]
    """The source and all that has ever been a target."""


@dataclass(frozen=True)
class Page:
    """Some of a session's log, and the tails as they were at the same instant."""

    events: list[Event]
    length: int
    """Of the whole log."""
    tails: dict[str, Captions]


class Sessions:
    def __init__(self, url: str) -> None:
        pool = BlockingConnectionPool.from_url(url, retry=Retry(NoBackoff(), 0), **OPTIONS)
        # Typed loosely, because redis-py's annotations cover every shape of reply at once.
        self.redis: Any = Redis.from_pool(pool)
        self._store = self.redis.register_script(_STORE)

    async def store(self, connection: Connection, update: Update) -> int | None:
        """Queue `update` unless its `seq` is already stored. Return the stream's last `seq`."""
        message, session = update.message, connection.session
        source, seq = (message.source, None) if isinstance(message, Open) else ("", message.seq)
        fields = ["ended", "1"] if isinstance(message, End) else []
        if isinstance(message, Open | Configure) and message.targets is not None:
            fields = ["targets", " ".join(message.targets)]
            fields += [part for target in message.targets for part in (f"target:{target}", "1")]
        refusal, last = await self._store(
            [keys.settings(session), keys.inbox("segmenter", keys.partition_of(session))],
            [
                *(session, update.model_dump_json(exclude_none=True), connection.id, source),
                *(f"seq:{connection.stream}", "" if seq is None else seq, *fields),
            ],
        )
        if refusal:
            raise RefusalError(Code(refusal), _REFUSALS[refusal])
        return int(last) if last else None

    async def settings(self, session: str) -> Settings | None:
        fields = await self.redis.hgetall(keys.settings(session))
        if not fields:
            return None
        ever = [name.removeprefix("target:") for name in fields if name.startswith("target:")]
        return Settings(fields["source"], fields["targets"].split(), [fields["source"], *ever])

    async def page(self, session: str, start: int, count: int | None) -> Page:
        async with self.redis.pipeline(transaction=True) as pipeline:
            pipeline.lrange(keys.log(session), start, start + count - 1 if count else -1)
            pipeline.llen(keys.log(session)).hgetall(keys.tails(session))
            events, length, tails = await pipeline.execute()
        return Page(
            [EVENT.validate_json(event) for event in events],
            length,
            {language: Captions.model_validate_json(tail) for language, tail in tails.items()},
        )

    async def word_records(
        self, session: str, start: int, count: int
    ) -> tuple[list[WordRecord], int]:
        """Some of the session's records, and how many there are."""
        key = keys.word_records(session)
        async with self.redis.pipeline(transaction=True) as pipeline:
            pipeline.lrange(key, start, start + count - 1).llen(key)
            records, total = await pipeline.execute()
        return [WordRecord.model_validate_json(record) for record in records], total

    async def histogram(
        self, session: str | None, now: float, window_s: float | None
    ) -> Counter[str]:
        """Latency counts for all time, or for a window rounded out to whole slots."""
        names = [keys.latency(session)]
        if window_s is not None:
            slot_s = next(slot for slot, longest in keys.LATENCY_TIERS if window_s <= longest)
            slots = range(int((now - window_s) // slot_s), int(now // slot_s) + 1)
            names = [keys.latency(session, slot_s, slot) for slot in slots]
        counts = Counter[str]()
        for name in names:  # one at a time, so that sockets are served in between
            counts.update({bin_: int(n) for bin_, n in (await self.redis.hgetall(name)).items()})
        return counts

    async def pairs(self) -> Pairs | None:
        """What the translator last announced; None if none has ever started."""
        stored = await self.redis.get(keys.LANGUAGE_PAIRS)
        return json.loads(stored) if stored else None

    async def workers(self, now: float) -> dict[str, int]:
        """How many live workers each stage has. A worker joins once its model is loaded."""
        return {
            stage: await self.redis.zcount(keys.workers(stage), now * 1000, "+inf")
            for stage in get_args(Stage)
        }
