"""What happens to a session when a worker cannot get through one of its entries."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from redis import Redis

from decalage.bus import keys
from decalage.bus.commit import Commit
from decalage.bus.entries import Entry
from decalage.protocol.codes import Code
from decalage.protocol.events import EVENT, Captions, Done, Error, Sentence
from decalage.protocol.messages import End
from decalage.protocol.stages import Segments, Stage, Turn, Update


def set_aside(redis: Redis, stage: Stage, entry: Entry, commit: Commit) -> None:
    """Keep the entry for the operator, tell its session, and let the session go on."""
    if stage == "segmenter":
        _skip_update(entry, commit)
    else:
        _stand_in(redis, entry, commit)


def _skip_update(entry: Entry, commit: Commit) -> None:
    message = None
    with suppress(ValidationError):
        message = Update.model_validate_json(entry.message).message
    fault = "the segmenter failed on a message, so its words are missing; the operator has a copy"
    error = Error(code=Code.SET_ASIDE, message=fault, seq=getattr(message, "seq", None))
    turn = Turn[Any, Any](None, [], events=[error])
    if isinstance(message, End):
        turn.forward = Segments(source="und", segments=[], last=True)
    commit.keep_aside(entry, is_state_lost=isinstance(message, End))
    commit.publish(entry.session, turn)


def _stand_in(redis: Redis, entry: Entry, commit: Commit) -> None:
    """Give every final sentence that the translator owes its source text, with `pass` 0."""
    put_off: Any = redis.lrange(keys.put_off(entry.session), 0, -1)
    owed = [Segments.model_validate_json(stored) for stored in put_off]
    with suppress(ValidationError):
        owed.append(Segments.model_validate_json(entry.message))
    finals = [(message.source, s) for message in owed for s in message.segments if s.sentence.final]

    last = _last_indexes(redis, entry.session) if put_off else {}
    missing: dict[str, list[Sentence]] = {}
    for source, segment in finals:
        for target in segment.targets:
            if segment.sentence.index > last.get(target, -1):
                # After a change of source, the transcript itself comes through the translator.
                made_by = None if target == (segment.source or source) else 0
                stand_in = segment.sentence.model_copy(update={"pass_": made_by})
                missing.setdefault(target, []).append(stand_in)
    turn = Turn[Any, Any](None, [])
    turn.events += [Captions(language=key, sentences=value) for key, value in missing.items()]
    if missing:  # a draft that fails is merely skipped
        fault = "the translator failed on a sentence, so its source text stands"
        turn.events.append(Error(code=Code.SET_ASIDE, message=fault))
    is_last = any(message.last for message in owed)
    if is_last:
        turn.events.append(Done())
    # A checkpoint that holds work put off would have it done a second time.
    commit.keep_aside(entry, is_state_lost=bool(put_off) or is_last or not entry.id)
    commit.settle(entry.session)
    commit.publish(entry.session, turn)


def _last_indexes(redis: Redis, session: str) -> dict[str, int]:
    log: Any = redis.lrange(keys.log(session), 0, -1)
    events = map(EVENT.validate_json, log)
    return {e.language: e.sentences[-1].index for e in events if isinstance(e, Captions)}
