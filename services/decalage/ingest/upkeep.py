"""What ingest does unasked. Any number of replicas may do it at once."""

import asyncio
import time

from redis import RedisError

from decalage.bus import keys
from decalage.bus.connection import OUTAGE_S, RedisClock
from decalage.ingest.backend import Backend

ROUND_S = 1.0
# A whole text whose request nobody has waited on for this long was left by a replica that died.
TEXT_S = 60.0


async def keep_up(backend: Backend, clock: RedisClock) -> None:
    """Run until cancelled."""
    while True:
        try:
            await backend.registry.adopt()
            await _keep_up(backend, clock)
        except RedisError:
            await asyncio.sleep(ROUND_S)


async def _keep_up(backend: Backend, clock: RedisClock) -> None:
    registry, policy = backend.registry, backend.policy
    began = last_round = synchronised = time.monotonic()
    while True:
        await registry.attend(keys.LIVE, backend.speakers)
        await registry.attend(keys.TEXTS, backend.texts)
        await backend.fleet.report()
        # A speaker cannot be blamed for staying away while the server was down.
        if time.monotonic() - last_round > OUTAGE_S:
            began = time.monotonic()
        last_round = time.monotonic()
        abandon_s = policy.abandon_minutes * 60 + ROUND_S
        if time.monotonic() - began > abandon_s:
            for session in await registry.older(keys.LIVE, abandon_s):
                await backend.intake.end(session)
        expired = await registry.older(keys.TEXTS, TEXT_S)
        if policy.retention_days:
            expired += await registry.older(keys.FINISHED, policy.retention_days * 86400)
        for session in expired:
            await registry.delete(session)
        if time.monotonic() - synchronised > RedisClock.RESYNC_S:
            await asyncio.to_thread(clock.synchronise)
            synchronised = time.monotonic()
        await asyncio.sleep(ROUND_S)
