"""Which sessions and rooms there are, and removing them."""

import secrets
from collections.abc import Collection
from typing import NamedTuple

from decalage.bus import keys
from decalage.bus.connection import AsyncRedis
from decalage.bus.sessions import Sessions
from decalage.protocol.stages import Clock

# A session counts as having its speaker for this long after it was last seen to.
ATTENDED_S = 3.0

# Dropping the leases fences off a worker that is in the middle of the session's entries.
_DELETE = """
local session, channel, room_prefix, sets = ARGV[1], ARGV[2], ARGV[3], {unpack(ARGV, 4)}
local speaker, finished, room = unpack(
  redis.call('HMGET', KEYS[5], 'connection', 'finished', 'room'))
if speaker and not finished then
  for i = 1, 2 do
    for _, entry in ipairs(redis.call('XRANGE', KEYS[i], '-', '+')) do
      if entry[2][1] == session then redis.call('XDEL', KEYS[i], entry[1]) end
    end
    redis.call('DEL', KEYS[i + 2])
  end
end
if room then redis.call('ZREM', room_prefix .. room, session) end
for _, set in ipairs(sets) do redis.call('ZREM', set, session) end
redis.call('UNLINK', unpack(KEYS, 5))
redis.call('PUBLISH', channel, session)
"""

# Lists a session that was stored before there were lists. Its retention starts now.
_ADOPT = """
local settings, sessions, state = unpack(KEYS)
local session, now, is_done = unpack(ARGV)
if redis.call('EXISTS', settings) == 0 then return end
if redis.call('ZADD', sessions, 'NX', now, session) == 0 then return end
redis.call('HSETNX', settings, 'opened', now)
if is_done == '1' then redis.call('HSETNX', settings, 'finished', now) end
if is_done == '1' or redis.call('HEXISTS', settings, 'finished') == 0 then
  redis.call('ZADD', state, 'NX', now, session)
end
"""


class Talk(NamedTuple):
    """A session's place in a room."""

    session: str
    joined: float


class Registry:
    def __init__(self, redis: AsyncRedis, clock: Clock) -> None:
        self._redis = redis
        self._clock = clock
        self._delete = redis.register_script(_DELETE)
        self._adopt = redis.register_script(_ADOPT)

    async def newest(self, offset: int, count: int) -> tuple[list[str], int]:
        """Some session ids, newest first, and how many there are."""
        async with self._redis.pipeline(transaction=True) as pipeline:
            pipeline.zrevrange(keys.SESSIONS, offset, offset + count - 1).zcard(keys.SESSIONS)
            sessions, total = await pipeline.execute()
        return sessions, total

    async def talks(self, room: str, since: float = 0.0) -> list[Talk]:
        """The sessions that joined the room after `since`, oldest first."""
        found = await self._redis.zrangebyscore(
            keys.room(room), f"({since}", "+inf", withscores=True
        )
        return [Talk(*talk) for talk in found]

    async def attend(self, key: str, sessions: Collection[str]) -> None:
        """Note that the clients of these sessions, which are in that set, are still connected."""
        if sessions:
            await self._redis.zadd(key, dict.fromkeys(sessions, self._clock()), xx=True)

    async def attended(self) -> int:
        """How many unfinished sessions have a speaker, on any replica."""
        return int(await self._redis.zcount(keys.LIVE, self._clock() - ATTENDED_S, "+inf"))

    async def older(self, key: str, age_s: float) -> list[str]:
        """Some of a set's sessions whose time there is at least this far back."""
        return list(await self._redis.zrangebyscore(key, "-inf", self._clock() - age_s, 0, 100))

    async def delete(self, session: str) -> None:
        """Remove all that is stored of a session, and all that waits for a worker."""
        partition = keys.partition_of(session)
        names = [key(stage, partition) for key in (keys.inbox, keys.lease) for stage in keys.STAGES]
        sets = [keys.SESSIONS, keys.LIVE, keys.FINISHED, keys.TEXTS, *map(keys.timers, keys.STAGES)]
        await self._delete(
            names + keys.of_session(session, self._clock()),
            [session, keys.CHANGES, keys.room(""), *sets],
        )

    async def adopt(self) -> None:
        """List any session that is stored but not listed."""
        async for key in self._redis.scan_iter(keys.settings("[^~]*"), count=1000):
            session = key.split(":")[2]
            if await self._redis.zscore(keys.SESSIONS, session) is None:
                is_done = await Sessions(self._redis).is_done(session)
                names = [key, keys.SESSIONS, keys.FINISHED if is_done else keys.LIVE]
                await self._adopt(names, [session, self._clock(), int(is_done)])

    async def salt(self, kind: str, name: str, *, create: bool = False) -> str | None:
        if create:
            await self._redis.set(keys.salt(kind, name), secrets.token_hex(16), nx=True)
        salt: str | None = await self._redis.get(keys.salt(kind, name))
        return salt

    async def revoke(self, kind: str, name: str) -> None:
        await self._redis.delete(keys.salt(kind, name))
