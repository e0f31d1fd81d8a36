"""Reads a hypothesis as words with times."""

from itertools import groupby

from decalage.protocol.messages import Hypothesis, TimedWord
from decalage.protocol.words import find_words
from decalage.segmenter.state import Word


def read_words(hypothesis: Hypothesis) -> tuple[list[Word], int]:
    """All of a hypothesis's words with the times given, and how many of them are final."""
    final, partial = _words(hypothesis.final), _words(hypothesis.partial)
    words = final + partial
    if words and hypothesis.start is not None and not words[0].start_is_measured:
        words[0].start, words[0].start_is_measured = hypothesis.start, True
    if words and hypothesis.end is not None and not words[-1].end_is_measured:
        words[-1].end, words[-1].end_is_measured = hypothesis.end, True
    return words, len(final)


def _words(part: str | list[TimedWord]) -> list[Word]:
    words = []
    for timed in [TimedWord(word=part)] if isinstance(part, str) else part:
        pieces = [
            Word(text=text, attached=attached, start=0.0, end=0.0)
            for text, attached in find_words(timed.word)
        ]
        if pieces and timed.start is not None:
            pieces[0].start, pieces[0].start_is_measured = timed.start, True
        if pieces and timed.end is not None:
            pieces[-1].end, pieces[-1].end_is_measured = timed.end, True
        words += pieces
    return words


def measured(words: list[Word]) -> list[float | None]:
    """Each word's start and end in turn, or None where the recogniser gave none."""
    return [
        time if is_measured else None
        for word in words
        for time, is_measured in [
            (word.start, word.start_is_measured),
            (word.end, word.end_is_measured),
        ]
    ]


def spread_times(words: list[Word], offset: float, floor: float) -> None:
    """Shift the measured times by `offset`, and space the missing ones evenly between them."""
    edges = [None if time is None else time + offset for time in measured(words)]
    times: list[float] = []
    for is_missing, group in groupby(edges, key=lambda time: time is None):
        run = list(group)
        if is_missing:
            left = times[-1] if times else floor
            beyond = len(times) + len(run)
            right = edges[beyond] if beyond < len(edges) else None
            step = max(0.0, (right or left) - left) / (len(run) + 1)
            times += [left + step * (i + 1) for i in range(len(run))]
        else:
            times += [time for time in run if time is not None]
    for word, start, end in zip(words, times[::2], times[1::2], strict=True):
        word.start, word.end = start, max(start, end)
