"""Finds the speech in an SRT or WebVTT file, so that only the speech is rewritten.

A subtitle library would drop identifiers, settings and notes, or take them for speech.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from decalage.errors import UserError
from decalage.subtitles import Kind, escape
from decalage.subtitles.breaks import lines_of

_TIME = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,3}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?!\S)")
_TAG = r"</?(?:[ibusc]|v|font|lang|ruby|rt)(?:[ .][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}"
_TAGS = re.compile(_TAG, re.IGNORECASE)
_REOPENED = re.compile(r"</([ibu])> <\1>", re.IGNORECASE)
_LEAD = re.compile(rf"(?:{_TAG}|\s)*(?:(?P<turn>[-–—](?!\d)|>>|&gt;&gt;)(?:{_TAG}|\s)*)?", re.I)
_STYLE = re.compile(r"<(?!v)[^<>]*>", re.IGNORECASE)


@dataclass
class Turn:
    """What one speaker says in a cue. The tags and the dash around it are not speech."""

    lead: str
    text: str
    trail: str

    @property
    def is_new_speaker(self) -> bool:
        return _starts_turn(self.lead)


@dataclass
class Cue:
    start_s: float
    end_s: float
    lines: slice
    """Where its text is in the file."""
    turns: list[Turn]


def kind_of(lines: Sequence[str]) -> Kind | None:
    head = [line for line in lines[:20] if line.strip()]
    if head and re.match(r"\s*WEBVTT(\s|$)", head[0]):
        return "vtt"
    return "srt" if any(map(_TIMING.match, head)) else None


def read_cues(lines: Sequence[str], kind: Kind) -> list[Cue]:
    timings = [(index, match) for index, line in enumerate(lines) if (match := _TIMING.match(line))]
    for number, line in enumerate(lines, 1):
        if re.match(r"\s*\d[\d:.,\s]*-+\s?>\s*\d+:\d", line) and not _TIMING.match(line):
            raise UserError(f"line {number}: times are written 00:01:02,000 --> 00:01:04,500")
    cues = []
    for (index, match), (limit, _) in zip(
        timings, [*timings[1:], (len(lines), None)], strict=False
    ):
        if kind == "srt" and limit < len(lines) and lines[limit - 1].strip().isdigit():
            limit -= 1  # the next cue's number, even with no blank line before it
        filled = [i for i in range(index + 1, limit) if lines[i].strip()]
        if kind == "vtt":  # a blank line ends the cue, and a note may follow
            first = index + 1 + (lines[index + 1 : index + 2] == [" "])  # as YouTube writes it
            filled = [i for count, i in enumerate(filled) if i == first + count]
        where = slice(index + 1, filled[-1] + 1 if filled else index + 1)
        times = match.groups()
        turns = _turns([lines[i].strip() for i in filled], kind)
        cues.append(Cue(_seconds(*times[:4]), _seconds(*times[4:]), where, turns))
    return cues


def write_cues(lines: Sequence[str], cues: Sequence[Cue], kind: Kind, language: str) -> list[str]:
    """The file again, with each cue's turns in place of its text."""
    written: list[str] = []
    copied = 0
    for cue in cues:
        written += lines[copied : cue.lines.start]
        copied = cue.lines.stop
        for turn in cue.turns:
            broken = lines_of(turn.text, language) if len(cue.turns) == 1 else [turn.text]
            text = "\n".join(escape(line, kind) for line in broken)
            written += f"{turn.lead}{text}{turn.trail}".splitlines()
    return [*written, *lines[copied:]]


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}")


def _lead(line: str) -> re.Match[str]:
    match = _LEAD.match(line)
    assert match is not None  # it can be empty
    return match


def _starts_turn(line: str) -> bool:
    lead = _lead(line)
    return bool(lead["turn"]) or "<v" in lead[0]


def _turns(lines: Sequence[str], kind: Kind) -> list[Turn]:
    spoken: list[list[str]] = []
    for line in lines:
        if not spoken or _starts_turn(line):
            spoken.append([])
        spoken[-1].append(line)
    return [_turn(_REOPENED.sub(" ", " ".join(part)), kind) for part in spoken]


def _turn(written: str, kind: Kind) -> Turn:
    lead = _lead(written)[0]
    body, end = written[len(lead) :], len(written) - len(lead)
    for tag in reversed(list(_TAGS.finditer(body))):
        end = tag.start() if tag.end() == end else end
    text, trail = body[:end], body[end:]
    if _TAGS.search(text):  # styles on single words have no place in a translation
        lead, text, trail = _STYLE.sub("", lead), _TAGS.sub("", text), ""
    text = text.replace("\u2060", "")
    return Turn(lead, " ".join((html.unescape(text) if kind == "vtt" else text).split()), trail)
