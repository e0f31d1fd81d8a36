"""Stores a worker's output, checkpoints and acknowledgements in one atomic step."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic_core import to_json
from redis import Redis

from decalage.bus import keys
from decalage.bus.entries import Entry
from decalage.bus.intake import weight_of
from decalage.protocol.events import Captions, Done
from decalage.protocol.stages import Segments, Stage, Turn

# Keeps every event well under the 1 MiB that WebSocket clients accept by default.
SENTENCES_PER_EVENT = 50
# The most entries set aside that are kept for one session.
KEPT_ASIDE = 1_000
PIECE_WORDS = 250

_COMMIT = """
for i, lease in ipairs(KEYS) do
  if redis.call('GET', lease) ~= ARGV[i] then return 0 end
end
for _, command in ipairs(cjson.decode(ARGV[#KEYS + 1])) do
  redis.call(unpack(command))
end
for _, histogram in ipairs(cjson.decode(ARGV[#KEYS + 2])) do
  for key, ttl in pairs(histogram.keys) do
    for bin, count in pairs(histogram.counts) do redis.call('HINCRBY', key, bin, count) end
    if ttl > 0 then redis.call('EXPIRE', key, ttl) end
  end
end
return 1
"""


def _pieces(message: Segments) -> Iterator[Segments]:
    """Cut a flood of finals up, so that the translator can take a little at a time."""
    start = words = 0
    for at, segment in enumerate(message.segments):
        if words >= PIECE_WORDS and segment.sentence.final:
            yield message.model_copy(update={"segments": message.segments[start:at], "last": False})
            start, words = at, 0
        words += segment.sentence.words
    yield message.model_copy(update={"segments": message.segments[start:]})


class Commit:
    def __init__(self, stage: Stage, now: float) -> None:
        self._stage = stage
        self._now = now
        self._commands: list[tuple[str, ...]] = []
        self._histograms: list[dict[str, Any]] = []

    def acknowledge(self, entries: Sequence[Entry]) -> None:
        """Remove the entries, which lead their inboxes, and nothing that came after them."""
        for partition, last in {e.partition: e.id for e in entries if e.id}.items():
            milliseconds, number = last.split("-")
            following = f"{milliseconds}-{int(number) + 1}"
            self._add("XTRIM", keys.inbox(self._stage, partition), "MINID", following)
        weights = Counter[str]()
        for entry in entries:
            weights[entry.session] += entry.weight
        for session, weight in (+weights).items():
            self._add("HINCRBY", keys.backlog(session), self._stage, str(-weight))

    def add(self, session: str, turn: Turn[Any, Any]) -> None:
        checkpoint, timers = keys.checkpoint(session, self._stage), keys.timers(self._stage)
        if turn.state is None:
            self._add("DEL", checkpoint)
        else:
            self._add("SET", checkpoint, turn.state.model_dump_json())
        if turn.wake_at is None:
            self._add("ZREM", timers, session)
        else:
            self._add("ZADD", timers, repr(turn.wake_at), session)
        if self._stage == "translator":
            if turn.wake_at is not None and turn.wake_at <= self._now:
                self._owe(session, turn.messages)
            else:
                self.settle(session)
        self.publish(session, turn)
        if not session.startswith(keys.TEXT_PREFIX):  # a whole text has no latency to speak of
            for record in turn.records:
                self._add("RPUSH", keys.word_records(session), record.model_dump_json())
            if turn.histogram:
                self._histograms.append(
                    {"keys": self._latency_keys(session), "counts": turn.histogram}
                )

    def publish(self, session: str, turn: Turn[Any, Any]) -> None:
        """Add only what the turn sends to the translator and to readers."""
        for piece in _pieces(turn.forward) if turn.forward else ():
            inbox = keys.inbox("translator", keys.partition_of(session))
            weight = str(weight_of(piece))
            message = piece.model_dump_json()
            self._add("XADD", inbox, "*", session, message, keys.WEIGHT, weight)
            self._add("HINCRBY", keys.backlog(session), "translator", weight)
        for event in turn.events:
            if isinstance(event, Captions):
                self._add_captions(session, event)
            else:
                self._add("RPUSH", keys.log(session), event.model_dump_json())
            if isinstance(event, Done):
                self._finish(session)
        # Whoever feeds a whole text waits for the backlog to go, with or without captions.
        if turn.events or session.startswith(keys.TEXT_PREFIX):
            self._add("PUBLISH", keys.CHANGES, session)

    def settle(self, session: str) -> None:
        """Note that the translator has nothing put off."""
        self._add("DEL", keys.put_off(session))
        self._add("HDEL", keys.backlog(session), "put_off")

    def keep_aside(self, entry: Entry, *, is_state_lost: bool) -> None:
        if entry.message:
            self._add("RPUSH", keys.set_aside(entry.session), entry.message)
            self._add("LTRIM", keys.set_aside(entry.session), "0", str(KEPT_ASIDE - 1))
        if is_state_lost:
            self._add("DEL", keys.checkpoint(entry.session, self._stage))
        if is_state_lost or not entry.id:
            self._add("ZREM", keys.timers(self._stage), entry.session)

    def store(self, redis: Redis, fences: Mapping[int, str]) -> bool:
        """Store everything if all of `fences` still hold, and otherwise nothing."""
        leases = [keys.lease(self._stage, partition) for partition in fences]
        arguments: list[str | bytes] = [*fences.values()]
        arguments += [to_json(self._commands), to_json(self._histograms)]
        return bool(redis.register_script(_COMMIT)(leases, arguments))

    def _add(self, *command: str) -> None:
        self._commands.append(command)

    def _owe(self, session: str, messages: Sequence[Segments]) -> None:
        """Work that is put off is still backlog, and still owed if its checkpoint fails."""
        for message in messages:
            finals = [
                s.model_copy(update={"times": []}) for s in message.segments if s.sentence.final
            ]
            if finals or message.last:
                owed = message.model_copy(update={"segments": finals})
                self._add("RPUSH", keys.put_off(session), owed.model_dump_json())
                self._add("HINCRBY", keys.backlog(session), "put_off", str(weight_of(owed)))

    def _finish(self, session: str) -> None:
        self._add("DEL", keys.backlog(session))
        self._add("HSET", keys.settings(session), "finished", repr(self._now))
        if not session.startswith(keys.TEXT_PREFIX):
            self._add("ZREM", keys.LIVE, session)
            self._add("ZADD", keys.FINISHED, repr(self._now), session)

    def _add_captions(self, session: str, captions: Captions) -> None:
        """Finals are kept for good; the tail overwrites the last, so drafts take no room."""
        language = captions.language
        finals = [sentence for sentence in captions.sentences if sentence.final]
        for i in range(0, len(finals), SENTENCES_PER_EVENT):
            event = Captions(language=language, sentences=finals[i : i + SENTENCES_PER_EVENT])
            self._add("RPUSH", keys.log(session), event.model_dump_json())
        tail = Captions(language=language, sentences=captions.sentences[len(finals) :])
        self._add("HSET", keys.tails(session), language, tail.model_dump_json())

    def _latency_keys(self, session: str) -> dict[str, int]:
        """Each histogram to count in, with the seconds for which it is kept (0 for ever)."""
        kept = {}
        for scope in (session, None):
            kept[keys.latency(scope)] = 0
            for slot_s, longest_s in keys.LATENCY_TIERS:
                kept[keys.latency(scope, slot_s, int(self._now // slot_s))] = longest_s + slot_s
        return kept
