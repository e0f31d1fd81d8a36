"""Where everything is in Redis. What a session stores is a released format: see FORMAT."""

import zlib

from decalage.protocol.limits import MAX_WINDOW_S
from decalage.protocol.stages import Stage

FORMAT = "1"
PARTITIONS = 16

FORMAT_KEY = "decalage:format"
LANGUAGE_PAIRS = "decalage:language-pairs"
# A channel that carries the id of each session whose captions have changed.
CHANGES = "decalage:changes"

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


def word_records(session: str) -> str:
    return f"decalage:session:{session}:words"


def latency(session: str | None, slot_s: int = 0, slot: int = 0) -> str:
    """A histogram for one session or for all; for all time unless a slot is given."""
    scope = f"session:{session}:" if session else ""
    return f"decalage:{scope}latency:{slot_s}:{slot}"
