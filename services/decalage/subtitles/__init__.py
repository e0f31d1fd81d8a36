"""Writes sentences as SRT or WebVTT."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import Literal

from pysubs2 import SSAEvent, SSAFile

from decalage.protocol.events import Sentence
from decalage.subtitles.breaks import columns, cues_of

__all__ = ["Kind", "escape", "render"]

Kind = Literal["srt", "vtt"]

# A cue stays until it can have been read, if the next one leaves it the time.
READING_MS_PER_COLUMN = 60
READING_MS = 1000
# Words that arrive together have no duration, so this much is taken even from the next cue.
SHORTEST_MS_PER_COLUMN = 25
SHORTEST_MS = 200
LONGEST_MS = 7000

# SRT has no escapes. An invisible word joiner keeps players from taking text for a tag or a time.
_JOINER = "\u2060"
_READ_BY_PLAYERS = re.compile(r"\\(?=[nNh])|\{(?=\\|\w:)|(?<=\d:\d\d):(?=\d+[.,]\d)")
_READ_IN_SRT = re.compile(r"<(?=\s*/?\s*[a-zA-Z][^<]*>|/?[a-zA-Z])|--(?=>)|&(?=#?\w+;)")


def render(sentences: Sequence[Sentence], language: str, kind: Kind) -> str:
    """Cues of at most two lines, in order, that never overlap."""
    file = SSAFile()
    for start_ms, end_ms, lines in _timed(sentences, language):
        text = r"\N".join(escape(line, kind) for line in lines)
        file.append(SSAEvent(start=start_ms, end=end_ms, text=text))
    return file.to_string(kind, keep_ssa_tags=True)


def escape(text: str, kind: Kind) -> str:
    """The text as a cue must hold it to be shown as it is."""
    text = _READ_BY_PLAYERS.sub(rf"\g<0>{_JOINER}", text)
    if kind == "vtt":
        return html.escape(text, quote=False)
    return _READ_IN_SRT.sub(rf"\g<0>{_JOINER}", text)


def _timed(sentences: Sequence[Sentence], language: str) -> Iterator[tuple[int, int, list[str]]]:
    spoken = []
    for sentence in sentences:
        cues = cues_of(sentence.text, language)
        sizes = [sum(map(columns, lines)) or 1 for lines in cues]
        ms_per_column = 1000 * max(0.0, sentence.end - sentence.start) / (sum(sizes) or 1)
        at = 1000 * sentence.start
        for lines, size in zip(cues, sizes, strict=True):
            spoken.append((round(at), round(at := at + size * ms_per_column), size, lines))
    end = 0
    for index, (start, said_by, size, lines) in enumerate(spoken):
        start = max(start, end)
        read_by = start + max(READING_MS, size * READING_MS_PER_COLUMN)
        end = min(max(said_by, read_by), start + LONGEST_MS)
        if index + 1 < len(spoken):
            end = min(end, spoken[index + 1][0])
        end = max(end, start + max(SHORTEST_MS, min(size * SHORTEST_MS_PER_COLUMN, LONGEST_MS)))
        yield start, end, lines
