"""Where everything is in Redis. What a session stores is a released format: see FORMAT."""

import zlib
from typing import get_args

from decalage.protocol.limits import MAX_WINDOW_S
from decalage.protocol.stages import Stage

FORMAT = "1"
PARTITIONS = 16
STAGES: tuple[Stage, ...] = get_args(Stage)

FORMAT_KEY = "decalage:format"
LANGUAGE_PAIRS = "decalage:language-pairs"
# A channel that carries the id of each session, and the key of each room, that has changed.
CHANGES = "decalage:changes"
# Sorted sets of session ids: all by when they opened; the unfinished by when a speaker was last
# connected; the finished by when they finished; whole texts by when they may be swept away.
SESSIONS = "decalage:sessions"
LIVE = "decalage:live"
FINISHED = "decalage:finished"
TEXTS = "decalage:texts"
# A sorted set of `replica viewers`, by the second at which that count goes out of date.
VIEWERS = "decalage:viewers"

# A whole text passes through the workers as a session whose id no client can choose.
TEXT_PREFIX = "~"
# An inbox's entry is `session: message`, and in this field how much it adds to the backlog.
WEIGHT = "#"

# Recent latency is also counted in slots of time: (seconds a slot, longest window served).
LATENCY_TIERS = ((1, 60), (10, 600), (300, MAX_WINDOW_S))


def partition_of(session: str) -> int:
    return zlib.crc32(session.encode()) % PARTITIONS


def inbox(stage: Stage, partition: int) -> str:
    """A stream. Entries are removed once processed, so its length is the backlog."""
    return f"decalage:{stage}:inbox:{partition}"


def lease(stage: Stage, partition: int | str) -> str:
    return f"decalage:{stage}:lease:{partition}"


def workers(stage: Stage) -> str:
    """A sorted set of workers, by the millisecond at which each counts as dead."""
    return f"decalage:{stage}:workers"


def timers(stage: Stage) -> str:
    """A sorted set of sessions, by when each wants a turn without a message."""
    return f"decalage:{stage}:timers"


def attempts(stage: Stage, work: str) -> str:
    """How many workers have begun this work and not been heard from since."""
    return f"decalage:{stage}:attempts:{work}"


def room(name: str) -> str:
    """A sorted set of the room's sessions, by when each joined it."""
    return f"decalage:room:{name}"


def salt(kind: str, name: str) -> str:
    """The random part of a session's or a room's tokens. Deleting it revokes them."""
    return f"decalage:{kind}:{name}:salt"


def settings(session: str) -> str:
    """A hash: languages, the speaking connection, each stream's `seq`, whether it has ended."""
    return f"decalage:session:{session}:settings"


def checkpoint(session: str, stage: Stage) -> str:
    return f"decalage:session:{session}:checkpoint:{stage}"


def log(session: str) -> str:
    """A list of the lasting events: final sentences, errors, `done`. A cursor is an offset."""
    return f"decalage:session:{session}:log"


def tails(session: str) -> str:
    """A hash of each language's non-final sentences."""
    return f"decalage:session:{session}:tails"


def edits(session: str) -> str:
    """A hash from `language index` to that sentence's present text and whether it is hidden."""
    return f"decalage:session:{session}:edits"


def backlog(session: str) -> str:
    """A hash whose values add up to the weight that the workers have yet to get through."""
    return f"decalage:session:{session}:backlog"


def put_off(session: str) -> str:
    """A list of the final sentences that the translator has taken since it was last up to date."""
    return f"decalage:session:{session}:put-off"


def set_aside(session: str) -> str:
    """A list of the entries on which a worker failed."""
    return f"decalage:session:{session}:set-aside"


def word_records(session: str) -> str:
    return f"decalage:session:{session}:words"


def latency(session: str | None, slot_s: int = 0, slot: int = 0) -> str:
    """A histogram for one session or for all; for all time unless a slot is given."""
    scope = f"session:{session}:" if session else ""
    return f"decalage:{scope}latency:{slot_s}:{slot}"


def latency_slots(session: str | None, slot_s: int, since: float, now: float) -> list[str]:
    slots = range(int(since // slot_s), int(now // slot_s) + 1)
    return [latency(session, slot_s, slot) for slot in slots]


def of_session(session: str, now: float) -> list[str]:
    """Every key that belongs to the session alone."""
    plain = (settings, log, tails, edits, backlog, put_off, set_aside, word_records, latency)
    names = [key(session) for key in plain] + [checkpoint(session, stage) for stage in STAGES]
    for slot_s, longest_s in LATENCY_TIERS:
        names += latency_slots(session, slot_s, now - longest_s - 2 * slot_s, now + slot_s)
    return [*names, salt("session", session)]
