"""Shares a stage's partitions among its live workers."""

import os
import socket
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import Redis, RedisError

from decalage.bus import keys
from decalage.protocol.stages import Stage

LEASE_MS = 2000
RENEW_S = 0.25

# Renews this worker's leases up to its fair share, gives up the rest and takes free ones.
# A lease's value is its fence: new each time the lease is taken, and checked by every commit.
_RENEW = """
local prefix, partitions, worker, fence, ttl = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZADD', KEYS[1], now + ttl, worker)
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
local workers, room = redis.call('ZRANGE', KEYS[1], 0, -1), 0
table.sort(workers)
for rank, name in ipairs(workers) do
  if name == worker then room = math.floor((partitions + rank - 1) / #workers) end
end
local held = {}
for p = 0, partitions - 1 do
  local owner = redis.call('GET', prefix .. p)
  if owner and owner:sub(1, #worker) == worker then
    if #held < room then
      redis.call('PEXPIRE', prefix .. p, ttl)
      held[#held + 1] = {p, owner}
    else
      redis.call('DEL', prefix .. p)
    end
  end
end
for p = 0, partitions - 1 do
  if #held < room and redis.call('SET', prefix .. p, worker .. fence, 'NX', 'PX', ttl) then
    held[#held + 1] = {p, worker .. fence}
  end
end
return held
"""


class Leases:
    def __init__(self, redis: Redis, stage: Stage) -> None:
        self._script = redis.register_script(_RENEW)
        self._stage = stage
        self._worker = f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:6]}"
        self._renewing = threading.Lock()
        self.held: dict[int, str] = {}
        """Each partition's fence, as of the last renewal. Replaced, never changed in place."""

    def renew(self, lease_ms: int = LEASE_MS) -> None:
        """Renew for `lease_ms`; zero gives everything up."""
        prefix = keys.lease(self._stage, "")
        arguments = [prefix, keys.PARTITIONS, self._worker, f" {uuid.uuid4().hex}", lease_ms]
        with self._renewing:
            self.held = dict(self._script([keys.workers(self._stage)], map(str, arguments)))

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Renew from a thread, so that a long batch does not cost the leases."""
        stop = threading.Event()

        def keep() -> None:
            while not stop.wait(RENEW_S):
                with suppress(RedisError):
                    self.renew()
            with suppress(RedisError):
                self.renew(0)

        thread = threading.Thread(target=keep, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
