"""Turns a recogniser's results into hypotheses that neither repeat nor lose a word."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from decalage.protocol.messages import Hypothesis, TimedWord

MAX_CHANNELS = 32
# A result is cut at changes of speaker, and each piece restates the rest.
MAX_TURNS = 32


class Word(NamedTuple):
    text: str
    start: float | None = None
    end: float | None = None
    speaker: str | None = None


@dataclass(frozen=True)
class Result:
    """All that is open on one channel, or else the words that just became final on it."""

    words: Sequence[Word] = ()
    final: bool = False
    channel: str | None = None
    segment: int | None = None
    """Where segments are numbered, a new number makes the open words final."""
    closes: bool = False
    """The recogniser has stopped, so the words that were open are final."""


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def place(
    text: str, timed: Sequence[Word] = (), start: float | None = None, end: float | None = None
) -> list[Word]:
    """The words of `text`, with the times of `timed` if the two correspond, or else as a span.

    Only the text is trusted: a word list may be in spoken form, or reach back to earlier results.
    """
    tokens = text.split()
    if not tokens:
        return []
    last = timed[-len(tokens) :]
    if len(timed) == len(tokens) or letters("".join(word.text for word in last)) == letters(text):
        if len(last) == len(tokens):
            return [word._replace(text=token) for word, token in zip(last, tokens, strict=True)]
        timed = last
    speaker = timed[-1].speaker if timed else None
    start = timed[0].start if timed and start is None else start
    end = timed[-1].end if timed and end is None else end
    return [Word(" ".join(tokens), start, end, speaker)]


@dataclass(frozen=True)
class _Channel:
    open: Sequence[Word] = ()
    segment: int | None = None
    last_final: Result = field(default_factory=Result)
    offset_s: float = 0.0
    """Added to its times. It grows when the recogniser starts again from zero."""


class Transcript:
    def __init__(self) -> None:
        self._channels: dict[str | None, _Channel] = {}
        self._shown: list[Word] = []

    def update(self, results: Sequence[Result]) -> list[Hypothesis]:
        """Apply one frame's results at once, or not at all if they break a limit."""
        channels = dict(self._channels)
        finals: list[Word] = []
        for result in results:
            channels[result.channel], settled = _apply(
                channels.get(result.channel, _Channel()), result
            )
            finals += [word._replace(speaker=word.speaker or result.channel) for word in settled]
        if len(channels) > MAX_CHANNELS:
            raise ValueError(f"a stream has at most {MAX_CHANNELS} channels")
        partial = [
            word for channel in channels.values() for word in _shift(channel.open, channel.offset_s)
        ]
        hypotheses = _hypotheses(finals, partial) if finals or partial != self._shown else []
        self._channels, self._shown = channels, partial
        return hypotheses


def _apply(channel: _Channel, result: Result) -> tuple[_Channel, list[Word]]:
    """The channel after `result`, and the words that it made final."""
    last = channel.last_final
    can_be_told_apart = result.segment is not None or _span(result.words) is not None
    if result.words and result == last and can_be_told_apart:
        return channel, []
    settled = []
    if result.closes or result.segment != channel.segment:
        settled = _shift(channel.open, channel.offset_s)
        last = Result(channel.open, final=True) if channel.open else last
    offset_s = channel.offset_s
    now, before = _span(result.words), _span(last.words)
    # Results may come a little out of order. Only a restart takes the clock this far back.
    if now and before and 0 < now[1] < before[0] / 2:
        offset_s, last = offset_s + before[1], Result()
    channel = _Channel(result.words, result.segment, last, offset_s)
    if result.final:
        settled += _shift(result.words, offset_s)
        channel = replace(channel, open=(), last_final=result if result.words else last)
    return channel, settled


def _span(words: Sequence[Word]) -> tuple[float, float] | None:
    times = [time for word in words for time in (word.start, word.end) if time is not None]
    return (min(times), max(times)) if times else None


def _shift(words: Sequence[Word], offset_s: float) -> list[Word]:
    def moved(time: float | None) -> float | None:
        return None if time is None else round(max(0.0, time + offset_s), 3)

    return [Word(word.text, moved(word.start), moved(word.end), word.speaker) for word in words]


def _hypotheses(finals: list[Word], partial: list[Word]) -> list[Hypothesis]:
    """One for each speaker of `finals`. Recognisers' guesses at a partial's speaker are poor."""
    turns = [list(words) for _, words in groupby(finals, key=lambda word: word.speaker)]
    if len(turns) > MAX_TURNS:
        turns = [finals]
    rest, hypotheses = finals + partial, []
    for turn in turns or [[]]:
        rest = rest[len(turn) :]
        speaker = turn[0].speaker if turn else None
        hypotheses.append(Hypothesis(final=_wire(turn), partial=_wire(rest), speaker=speaker))
    return hypotheses


def _wire(words: list[Word]) -> str | list[TimedWord]:
    if _span(words) is None:
        return " ".join(word.text for word in words)
    return [TimedWord(word=word.text, start=word.start, end=word.end) for word in words]
