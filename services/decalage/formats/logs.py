"""Reads what `replay` plays: a replay file, a recogniser's log, subtitles or plain text."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from decalage.errors import UserError
from decalage.files import read_lines
from decalage.formats import FORMATS, adapter
from decalage.formats.base import Line, plain_key
from decalage.formats.recording import WORD_S, Recorded
from decalage.protocol.messages import Hypothesis, TimedWord, explain
from decalage.protocol.words import split_words
from decalage.subtitles.cues import Cue, kind_of, read_cues

KINDS = ("replay", "text", "subtitles", *FORMATS)

# The first row whose keys some message has names the format.
_SIGNS = (
    ("deepgram", {"channel", "duration"}),
    ("deepgram", {"turnindex"}),
    ("assemblyai", {"turnorder"}),
    ("aws", {"transcriptevent"}),
    ("azure", {"recognitionstatus"}),
    ("azure", {"text", "offset", "duration"}),
    ("sherpa-onnx", {"text", "segment"}),
    ("webspeech", {"resultindex"}),
    ("whisper-streaming", {"text", "emissiontime"}),
    ("replay", {"final"}),
    ("vosk", {"text", "result"}),
    ("vosk", {"alternatives"}),
)
_SPACE = re.compile(r"\s*")
_LINE = re.compile(r".*")


class _Frame(NamedTuple):
    number: int
    """The line that it starts on."""
    text: str
    fields: dict[str, Any]


def read_log(file: str | Path, kind: str | None = None) -> list[Recorded]:
    """Check the whole file, so that a fault in it stops a replay before it starts."""
    if kind is not None and (kind := kind.lower().replace("_", "-")) not in KINDS:
        raise UserError(f"unknown format {kind!r}; supported: {', '.join(KINDS)}")
    lines = read_lines(file)
    text = "\n".join(lines)
    if kind in (None, "subtitles") and (subtitles := kind_of(lines)):
        return _subtitled(read_cues(lines, subtitles))
    if kind == "subtitles":
        raise UserError(f"{file} is neither SRT nor WebVTT")
    named_json = Path(file).suffix.lower() in (".jsonl", ".ndjson", ".json")
    if kind != "text" and (named_json or re.match(r'\s*\[?\s*\{\s*"', text)):
        frames = list(_json_frames(file, text))
        kind = kind or _json_kind(frames)
    else:
        frames = [_Frame(i, line, {}) for i, line in enumerate(lines, 1) if line.strip()]
        kind = kind or _text_kind(frames)
    if kind is None:
        raise UserError(f"cannot tell the format of {file}; give --format: {', '.join(KINDS)}")
    return _spoken(text) if kind == "text" else _adapted(file, frames, kind)


def _json_frames(file: str | Path, text: str) -> Iterator[_Frame]:
    """JSON values one after another, however they are laid out, or a list of them."""
    decoder = json.JSONDecoder()
    number, counted, end = 1, 0, 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        number, counted = number + text.count("\n", counted, start), start
        if text[start] in "[],":
            end = start + 1
            continue
        fields: dict[str, Any] = {}
        try:
            if text[start] == "{":
                fields, end = decoder.raw_decode(text, start)
            else:
                end = _LINE.match(text, start).end()  # type: ignore[union-attr]
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too large or too deep")
            raise UserError(f"{file}, line {number}: invalid JSON: {cause}") from error
        yield _Frame(number, text[start:end], fields)


def _json_kind(frames: list[_Frame]) -> str | None:
    shapes = {frozenset(map(plain_key, frame.fields)) for frame in frames if frame.fields}
    for kind, keys in _SIGNS:
        if any(keys <= shape for shape in shapes):
            return kind
    keys = {key for shape in shapes for key in shape}
    if keys == {"text"} or keys >= {"text", "partial"}:
        return "vosk"
    if any(isinstance(frame.fields.get("Transcript"), dict) for frame in frames):
        return "aws"
    if "results" in keys:
        ends = re.compile(r"result_?end_?(time|offset)", re.IGNORECASE)
        return "google" if any(ends.search(frame.text) for frame in frames) else None
    return "replay" if "at" in keys or not keys else None


def _text_kind(frames: list[_Frame]) -> str | None:
    lines = [line for frame in frames if (line := Line.parse(frame.text))]
    if len(lines) * 2 <= len(frames):
        return "text"
    if len(lines) == 1 and lines[0].at is None:  # speech can begin with two numbers
        return None
    # ELITR's lines restate the same audio; whisper_streaming's never do.
    restated = sum(a.start == b.start < a.end for a, b in pairwise(lines))
    return "elitr" if restated * 5 >= len(lines) else None if restated else "whisper-streaming"


def _spoken(text: str) -> list[Recorded]:
    """Plain text at an ordinary pace."""
    return [Recorded(at=i * WORD_S, final=word) for i, word in enumerate(split_words(text))]


def _subtitled(cues: list[Cue]) -> list[Recorded]:
    """Each cue's words, sent when the cue ends."""
    return [
        Recorded(at=cue.end_s, final=text, start=cue.start_s, end=cue.end_s)
        for cue in cues
        if (text := " ".join(turn.text for turn in cue.turns))
    ]


def _adapted(file: str | Path, frames: list[_Frame], kind: str) -> list[Recorded]:
    reader = None if kind == "replay" else adapter(kind)
    recording: list[Recorded] = []
    at, flexible = 0.0, 0
    for frame in frames:
        try:
            if reader is None:
                recording.append(Recorded.model_validate_json(frame.text))
                continue
            for message in reader.feed(frame.text):
                if isinstance(message, Hypothesis):
                    finals, partials = _count(message.final), _count(message.partial)
                    paced = at + WORD_S * max(0, finals + partials - flexible)
                    at, flexible = max(at, _arrival(frame) or _end(message) or paced), partials
                    recording.append(Recorded(at=at, **dict(message)))
        except ValueError as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise UserError(f"{file}, line {frame.number}: {cause}") from error
    return recording


def _arrival(frame: _Frame) -> float | None:
    """When the log says that the frame came."""
    if not frame.fields:
        line = Line.parse(frame.text)
        return line.at if line else None
    at = frame.fields.get("at", frame.fields.get("emission_time"))
    return at if isinstance(at, int | float) else None


def _end(message: Hypothesis) -> float | None:
    timed = [part for part in (message.partial, message.final) if isinstance(part, list)]
    return timed[0][-1].end if timed else None


def _count(words: str | list[TimedWord]) -> int:
    return len(split_words(words if isinstance(words, str) else " ".join(w.word for w in words)))
