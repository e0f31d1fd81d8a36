"""Applies a speaker's messages, and the passing of time, to the words. It runs no model."""

import json

from decalage.protocol.messages import Configure, Hypothesis
from decalage.protocol.stages import Open, Update
from decalage.protocol.timings import Span, WordTimes
from decalage.segmenter import alignment, timing
from decalage.segmenter.labels import bare
from decalage.segmenter.state import Setting, Talk, Word

# Silence closes a sentence after this long, or twice this if the words seem unfinished.
SILENCE_S = 2.0
# The server makes flexible words final once there are more than this, or they stand this long.
MAX_FLEXIBLE_WORDS = 120
MAX_FLEXIBLE_S = 30.0


def apply(talk: Talk, update: Update) -> None:
    # Updates that waited in the queue keep the silences that lay between them.
    pass_time(talk, update.arrived)
    message = update.message
    if isinstance(message, Hypothesis):
        _hear(talk, message, update)
    elif isinstance(message, Open | Configure):
        _configure(talk, message)
        if isinstance(message, Open) and message.stream != talk.stream:
            _finalise(talk, len(talk.words))
            talk.forced, talk.audio_offset = [], None
            talk.stream, talk.stream_opened = message.stream, update.arrived
    else:
        _finalise(talk, len(talk.words))
        talk.ending = True


def _configure(talk: Talk, message: Open | Configure) -> None:
    """Settings hold from the next sentence on. Each change replaces one that is still to come."""
    position = talk.position + len(talk.words)
    if message.targets is not None:
        _set(talk.targets, position, message.targets)
    if message.steadiness is not None:
        talk.steadiness = message.steadiness
    if isinstance(message, Configure) and message.glossary is not None:
        _set(talk.glossaries, position, json.dumps(message.glossary))
    if isinstance(message, Configure) and message.source:
        _set(talk.sources, position, message.source)
        if talk.words and talk.finalised == len(talk.words):
            talk.words[-1].before_silence = True
        change_source(talk)


def _set(settings: dict[int, Setting], position: int, setting: Setting) -> None:
    for start in [start for start in settings if start > position]:
        del settings[start]
    settings[position] = setting


def change_source(talk: Talk) -> bool:
    """Take up a new source, if all that was said in the old one is final."""
    due = sorted(start for start in talk.sources if start <= talk.position)
    for start in due:
        talk.source = talk.sources.pop(start)
        talk.has_changed_source = talk.index > 0
        talk.history = []
        talk.forget_scores()
    return bool(due)


def deadline(talk: Talk) -> float | None:
    """When the passing of time will next change something."""
    if talk.finalised < len(talk.words):
        return talk.words[talk.finalised].since + MAX_FLEXIBLE_S
    if talk.words and not talk.words[-1].before_silence:
        return talk.changed + SILENCE_S * (1 if talk.seems_finished else 2)
    return None


def pass_time(talk: Talk, now: float) -> None:
    while (due := deadline(talk)) is not None and due <= now:
        if talk.finalised < len(talk.words):
            _force(talk, talk.finalised + 1)
        else:
            talk.words[-1].before_silence = True


def _finalise(talk: Talk, count: int) -> None:
    talk.finalised = count
    if count:
        talk.audio_end = max(talk.audio_end, talk.words[count - 1].end)


def _force(talk: Talk, count: int) -> None:
    """Make the words up to `count` final, though the recogniser will send them again."""
    if count > talk.finalised:
        if talk.forced_are_stale:
            talk.forced, talk.forced_are_stale = [], False
        talk.forced += [bare(word.text) for word in talk.words[talk.finalised : count]]
        _finalise(talk, count)


def _hear(talk: Talk, hypothesis: Hypothesis, update: Update) -> None:
    words, finals = timing.read_words(hypothesis)
    has_audio_times = _set_audio_times(talk, words, update.arrived)
    if talk.forced and words:
        incoming = [bare(word.text) for word in words]
        repeated = alignment.overlap(talk.forced, incoming)
        talk.forced = alignment.remaining(talk.forced, incoming, repeated, finals)
        talk.forced_are_stale = not repeated
        words, finals = words[repeated:], max(0, finals - repeated)

    talk.speaker = hypothesis.speaker or talk.speaker
    old = talk.words[talk.finalised :]
    unrevised = True
    for offset, word in enumerate(words):
        unrevised = unrevised and offset < len(old) and old[offset].text == word.text
        word.since = old[offset].since if unrevised else update.arrived
        word.speaker = talk.speaker
        if talk.finalised + offset == len(talk.times):
            span = Span(update.arrived, update.arrived, update.arrived, update.forwarded)
            talk.times.append(WordTimes(spans={"ingest": span}))
            if has_audio_times:
                talk.times[-1].spoken = talk.stream_opened + word.end - (talk.audio_offset or 0.0)
        if not has_audio_times:
            arrived = talk.times[talk.finalised + offset].spans["ingest"].entered
            word.start = word.end = max(talk.audio_end, arrived - talk.opened)
    if finals or not unrevised or len(words) != len(old):
        talk.changed, talk.seems_finished = update.arrived, False
    talk.words[talk.finalised :] = words
    _finalise(talk, talk.finalised + finals)
    _force(talk, len(talk.words) - MAX_FLEXIBLE_WORDS)


def _set_audio_times(talk: Talk, words: list[Word], arrived: float) -> bool:
    """Put the words on the session's audio clock. Return False if they came without times."""
    given = [time for time in timing.measured(words) if time is not None]
    if not given:
        return False
    if talk.audio_offset is None:
        # A later stream carries on from the last word, after as long as the speaker was away.
        resumes = talk.audio_end + arrived - talk.changed if talk.audio_end else 0.0
        talk.audio_offset = max(0.0, talk.audio_end - given[0], resumes - given[-1])
    # No word is heard before it is spoken, so a recogniser may prove to have started earlier.
    talk.stream_opened = min(talk.stream_opened, arrived - given[-1])
    floor = talk.audio_end if talk.audio_end else given[0] + talk.audio_offset
    timing.spread_times(words, talk.audio_offset, floor)
    return True
