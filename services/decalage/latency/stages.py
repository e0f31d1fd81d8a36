"""Turns a word's record into milliseconds per stage."""

from collections.abc import Iterable

from decalage.protocol.timings import WordRecord, WordTimes

# The stages on each path, in order. Their times add up to `first_caption` and `final_caption`
# (the final path starts with `ingest` too). Without a target, a path ends at the segmenter.
DRAFT_PATH = ("ingest", "segmenter_draft", "first_pass")
FINAL_PATH = ("segmenter", "second_pass")


def _path(word: WordTimes, stages: Iterable[str], total: str) -> dict[str, float]:
    seconds = {}
    for stage in stages:
        if span := word.spans.get(stage):
            seconds[stage] = span.left - span.entered
            seconds[f"{stage}.waiting"] = span.ready - span.entered
            seconds[f"{stage}.queueing"] = span.started - span.ready
            seconds[f"{stage}.computing"] = span.left - span.started
            seconds[total] = span.left - word.spans["ingest"].entered
    return seconds


def _milliseconds(seconds: dict[str, float]) -> dict[str, float]:
    return {name: round(max(value, 0.0) * 1000, 3) for name, value in seconds.items()}


def draft_ms(word: WordTimes) -> dict[str, float]:
    """What is known once the word has first been captioned."""
    seconds = _path(word, DRAFT_PATH, "first_caption")
    if word.spoken is not None:
        seconds["recogniser"] = word.spans["ingest"].entered - word.spoken
    return _milliseconds(seconds)


def final_ms(word: WordRecord) -> dict[str, float]:
    """What is known only once its sentence is final."""
    seconds = _path(word, FINAL_PATH, "final_caption")
    seconds["visible"] = word.visible - word.spans["ingest"].entered
    return _milliseconds(seconds)
