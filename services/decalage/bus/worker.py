"""The shell around a stage's core: reads its inboxes and commits what it makes."""

import faulthandler
import json
import logging
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Generic

from redis import Redis, RedisError

from decalage.bus import entries as inboxes
from decalage.bus import keys, rescue
from decalage.bus.commit import Commit
from decalage.bus.connection import RedisClock
from decalage.bus.entries import POLL_S, Entry
from decalage.bus.leases import Leases
from decalage.bus.suspects import Suspects
from decalage.protocol.languages import Pairs
from decalage.protocol.stages import Core, Input, State, Turn

# A worker that is stuck in one batch would keep its leases for ever, so it exits after this long.
STUCK_S = 300

logger = logging.getLogger(__name__)


def announce_pairs(redis: Redis, pairs: Pairs) -> None:
    """Tell ingest which languages to accept."""
    redis.set(keys.LANGUAGE_PAIRS, json.dumps(pairs))


class Worker(Generic[State, Input]):
    """Remembers no session between batches, so any worker can take over from any other."""

    def __init__(self, redis: Redis, core: Core[State, Input]) -> None:
        self._redis = redis
        self._core = core
        self._clock = RedisClock(redis)
        self._suspects = Suspects(redis, core.stage)
        self._pairs: Any = redis.get(keys.LANGUAGE_PAIRS) if core.stage == "translator" else None
        self.leases = Leases(redis, core.stage)

    def run(self, stop: threading.Event) -> None:
        refresh_at, has_failed = 0.0, False
        with self.leases.kept():
            while not stop.is_set():
                try:
                    if has_failed or time.monotonic() > refresh_at:
                        self._refresh()
                        refresh_at, has_failed = time.monotonic() + RedisClock.RESYNC_S, False
                    if not self.work():
                        self.leases.renew()
                        stop.wait(0 if self.leases.held else POLL_S)
                except RedisError as error:
                    # Whether or not the commit was stored, Redis knows, and it is read afresh.
                    if not has_failed:
                        logger.warning("Redis failed; trying again: %s", error)
                    has_failed = True
                    stop.wait(POLL_S)
        faulthandler.cancel_dump_traceback_later()

    def _refresh(self) -> None:
        faulthandler.dump_traceback_later(STUCK_S, exit=True)
        self._clock.synchronise()
        if self._pairs:  # Redis may have come back empty
            self._redis.set(keys.LANGUAGE_PAIRS, self._pairs, nx=True)

    def work(self) -> bool:
        """Wait briefly for one batch and do it. Return False if the leases allowed no work."""
        stage, held = self._core.stage, self.leases.held
        if not held:
            return False
        waiting = inboxes.read(self._redis, stage, held, self._clock)
        if not waiting:
            return True
        suspect = self._suspects.first(waiting, held)
        batch = [suspect] if suspect else waiting
        fences = {entry.partition: held[entry.partition] for entry in batch}
        sessions = list(dict.fromkeys(entry.session for entry in batch))
        stored: Any = self._redis.mget(
            [keys.lease(stage, partition) for partition in fences]
            + [keys.checkpoint(session, stage) for session in sessions]
        )
        # Without the lease, these checkpoints may already be past the entries just read.
        if stored[: len(fences)] != list(fences.values()):
            return False
        checkpoints = dict(zip(sessions, stored[len(fences) :], strict=True))
        if suspect:
            return self._try_alone(suspect, checkpoints, fences)
        try:
            with self._suspects.trying_batch(batch, fences):
                return self._process(batch, checkpoints).store(self._redis, fences)
        except RedisError:
            raise
        except Exception:
            self._suspects.accuse(batch)
            return True

    def _try_alone(
        self, entry: Entry, checkpoints: dict[str, str | None], fences: dict[int, str]
    ) -> bool:
        stage = self._core.stage
        try:
            with self._suspects.trying_alone(entry):
                is_stored = self._process([entry], checkpoints).store(self._redis, fences)
        except RedisError:
            raise
        except Exception as error:
            # An error's message may quote what was said, so only its kind and place are logged.
            place = "".join(traceback.format_tb(error.__traceback__)).rstrip()
            logger.error("set aside entry %s: %s\n%s", entry.name, type(error).__name__, place)
            commit = Commit(stage, self._clock())
            commit.acknowledge([entry])
            rescue.set_aside(self._redis, stage, entry, commit)
            is_stored = commit.store(self._redis, fences)
        if is_stored:
            self._suspects.acquit(entry)
        return is_stored

    def _process(self, batch: Sequence[Entry], checkpoints: dict[str, str | None]) -> Commit:
        core = self._core
        own = defaultdict[str, list[Entry]](list)
        for entry in batch:
            own[entry.session].append(entry)
        turns = {
            session: Turn(
                core.state_type.model_validate_json(stored) if stored else None,
                [core.input_type.model_validate_json(e.message) for e in own[session] if e.id],
                caught_up=own[session][0].caught_up,
            )
            for session, stored in checkpoints.items()
        }
        core.process(list(turns.values()), self._clock)
        commit = Commit(core.stage, self._clock())
        commit.acknowledge(batch)
        for session, turn in turns.items():
            commit.add(session, turn)
        return commit
