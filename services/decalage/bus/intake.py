"""Queues what speakers send, each message once."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from decalage.bus import keys
from decalage.bus.connection import AsyncRedis
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.messages import Configure, End, Hypothesis
from decalage.protocol.stages import Clock, Open, Segments, Stage, Update
from decalage.protocol.words import split_words

# Every script returns a refusal's code or '', the stream's last `seq` or '', and the backlog.
# `step` names the last write, so that one repeated after a lost reply is not stored again.
_COMMON = """
local settings, inbox, backlog, sessions, live, room = unpack(KEYS)
local a = cjson.decode(ARGV[1])
local speaker, ended, step, last = unpack(
  redis.call('HMGET', settings, 'connection', 'ended', 'step', a.seq_field))

local function answer(refusal)
  local weight = 0
  for _, part in ipairs(redis.call('HVALS', backlog)) do weight = weight + part end
  return {refusal or '', last or '', weight}
end

local function queue()
  redis.call('XADD', inbox, '*', a.session, ARGV[2], a.weight_field, a.weight)
  redis.call('HINCRBY', backlog, a.stage, a.weight)
  redis.call('HSET', settings, 'step', a.step)
  for name, value in pairs(a.fields) do redis.call('HSET', settings, name, value) end
end

if step == a.step then return answer() end
"""

_OPEN = """
if ended then return answer('session_finished') end
if a.stream == '' then redis.call('HDEL', settings, a.seq_field) last = false end
redis.call('HSET', settings, 'connection', a.connection, 'stream', a.stream)
redis.call('PUBLISH', a.channel, a.session)
queue()
redis.call('HSETNX', settings, 'opened', a.now)
redis.call('ZADD', sessions, 'NX', a.now, a.session)
redis.call('ZADD', live, a.now, a.session)
if room and redis.call('HSETNX', settings, 'room', a.room) == 1 then
  local latest = redis.call('ZRANGE', room, -1, -1, 'WITHSCORES')[2] or 0
  redis.call('ZADD', room, math.max(a.now, latest + 0.001), a.session)
  redis.call('PUBLISH', a.channel, room)
end
return answer()
"""

_STORE = """
if a.seq ~= '' and last and tonumber(a.seq) <= tonumber(last) then return answer() end
if not speaker then return answer('not_found') end
if speaker ~= a.connection then return answer('replaced') end
if ended then return answer('session_finished') end
queue()
if a.seq ~= '' then redis.call('HSET', settings, a.seq_field, a.seq) last = a.seq end
return answer()
"""

_END = """
if speaker and not ended then queue() end
return answer()
"""

REFUSALS = {
    Code.SESSION_FINISHED: "this session has finished; speak into a new session id",
    Code.REPLACED: "a newer connection has taken over this session",
    Code.NOT_FOUND: "this session has been deleted",
}


@dataclass(frozen=True)
class Connection:
    """One speaker's socket."""

    session: str
    stream: str = ""
    """Empty if the speaker gave it no name."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class Stored:
    seq: int | None
    """The stream's last."""
    weight: int
    backlog: int
    """The weight of all that the session has waiting."""


def weight_of(message: Update | Segments) -> int:
    """Roughly the work in an entry: its final words, and at least one for a speaker's message."""
    if isinstance(message, Segments):
        return sum(
            s.sentence.words * (len(s.targets) or 1) for s in message.segments if s.sentence.final
        )
    if not isinstance(message.message, Hypothesis):
        return 1
    final, partial = (
        part if isinstance(part, str) else " ".join(timed.word for timed in part)
        for part in (message.message.final, message.message.partial)
    )
    return 1 + len(split_words(final)) + len(partial) // 1000


class Intake:
    def __init__(self, redis: AsyncRedis, clock: Clock) -> None:
        self._redis = redis
        self._clock = clock
        self._scripts = {s: redis.register_script(_COMMON + s) for s in (_OPEN, _STORE, _END)}

    async def open(self, connection: Connection, message: Open, room: str | None) -> Stored:
        """Start the session or take it over, and put it in `room` unless it is in one."""
        return await self._run(_OPEN, connection, self._update(message), room)

    async def store(self, connection: Connection, message: Update | Segments) -> Stored:
        """Queue `message` for its stage, unless its `seq` is already stored."""
        return await self._run(_STORE, connection, message)

    async def end(self, session: str) -> None:
        """End a session on its speaker's behalf, unless it has ended."""
        await self._run(_END, Connection(session), self._update(End()))

    async def open_text(self, connection: Connection) -> None:
        """Let `connection` store a whole text, which is listed apart from the talks."""
        async with self._redis.pipeline(transaction=True) as pipeline:
            pipeline.hset(keys.settings(connection.session), "connection", connection.id)
            await pipeline.zadd(keys.TEXTS, {connection.session: self._clock()}).execute()

    async def backlog(self, session: str) -> int:
        return sum(map(int, await self._redis.hvals(keys.backlog(session))))

    def _update(self, message: Open | End) -> Update:
        now = self._clock()
        return Update(arrived=now, forwarded=now, message=message)

    async def _run(
        self, script: str, by: Connection, entry: Update | Segments, room: str | None = None
    ) -> Stored:
        session = by.session
        stage: Stage = "segmenter" if isinstance(entry, Update) else "translator"
        message = entry.message if isinstance(entry, Update) else None
        seq, weight = getattr(message, "seq", None), weight_of(entry)
        arguments: dict[str, Any] = {
            "session": session,
            "connection": by.id,
            "stream": by.stream,
            "room": room,
            "step": uuid.uuid4().hex,
            "seq_field": f"seq:{by.stream}",
            "seq": "" if seq is None else str(seq),
            "stage": stage,
            "weight_field": keys.WEIGHT,
            "weight": str(weight),
            "fields": _settings(message),
            "now": repr(self._clock()),
            "channel": keys.CHANGES,
        }
        names = [keys.settings(session), keys.inbox(stage, keys.partition_of(session))]
        names += [keys.backlog(session), keys.SESSIONS, keys.LIVE]
        names += [keys.room(room)] if room else []
        refusal, last, backlog = await self._scripts[script](
            names,
            [to_json(arguments), entry.model_dump_json(exclude_none=isinstance(entry, Update))],
        )
        if refusal:
            raise RefusalError(Code(refusal), REFUSALS[refusal])
        return Stored(int(last) if last else None, weight, backlog)


def _settings(message: object) -> dict[str, str]:
    """What a message changes in its session's settings."""
    if not isinstance(message, Open | Configure):
        return {"ended": "1"} if isinstance(message, End) else {}
    fields = {"source": message.source} if message.source else {}
    if message.targets is not None:
        fields["targets"] = " ".join(message.targets)
    languages = [message.source, *(message.targets or ())]
    return fields | {f"target:{language}": "1" for language in languages if language}
