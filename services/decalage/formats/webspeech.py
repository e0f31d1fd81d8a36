"""The Web Speech API's `result` events, each of which lists the whole recognition session.

Chrome on Android breaks its rules: interims come as finals of no confidence, a final comes twice,
and a final repeats all the text before it.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import Field
from rapidfuzz.distance import Indel

from decalage.formats.base import Adapter, Frame
from decalage.formats.results import Result, letters, place
from decalage.protocol.words import find_words

# A speaker who says fewer words than this again may well mean it.
REPEAT_WORDS = 3
# Two texts this alike are one text revised. Only so much of them is compared.
ALIKE = 0.7
COMPARED_LETTERS = 200


class _Alternative(Frame):
    transcript: str | None = None
    confidence: float | None = None


class _Result(_Alternative):
    is_final: bool
    alternatives: Sequence[_Alternative] = ()
    first: _Alternative | None = Field(None, validation_alias="0")


class _Event(Frame):
    results: list[_Result]


class _Entry(NamedTuple):
    text: str
    final: bool
    unsure: bool


class WebSpeech(Adapter):
    name = "webspeech"

    def __init__(self) -> None:
        super().__init__()
        self._read: list[_Entry] = []
        """The results of this list that were flagged final."""
        self._said: list[str] = []
        """The letters of each final word of this list."""
        self._last_final = ""
        self._guess = ""
        """An interim that was flagged final."""
        self._interim = ""
        self._flags_interims = False

    def read(self, fields: dict[str, Any]) -> Iterator[Result]:
        if fields.get("type") == "start":
            self._read, self._said, self._last_final, self._guess, self._interim = (
                [],
                [],
                "",
                "",
                "",
            )
            yield Result(closes=True)
            return
        entries = [self._entry(result) for result in _Event.model_validate(fields).results]
        self._flags_interims |= not all(entry.final for entry in entries)
        flagged = [entry for entry in entries if entry.final]
        first_new = self._first_new(flagged)
        if first_new is None:
            first_new = 0
            yield from self._begin_list(entries[0] if entries else _Entry("", False, False))
        self._read = flagged
        for entry in flagged[first_new:]:
            yield from self._take(entry)
        interim = "".join(entry.text for entry in entries if not entry.final)
        if interim.strip():
            yield from self._replace_guess(interim)
        self._interim = self._unsaid(interim)
        yield Result(place(self._interim or self._unsaid(self._guess)))

    def _entry(self, result: _Result) -> _Entry:
        best = result.alternatives[0] if result.alternatives else result.first or result
        if best.transcript is None:
            raise ValueError("a result needs a transcript")
        return _Entry(best.transcript, result.is_final, best.confidence == 0)

    def _is_guess(self, entry: _Entry) -> bool:
        """Other browsers also leave confidence at 0, but they flag interims or write marks."""
        is_bare = entry.text[:1].strip() and entry.text[-1] not in ".?!。？！"
        return bool(entry.unsure and is_bare and not self._flags_interims)

    def _first_new(self, flagged: list[_Entry]) -> int | None:
        """Where the list differs from the last, or None if it is a new session's."""
        same = 0
        while same < min(len(flagged), len(self._read)) and flagged[same] == self._read[same]:
            same += 1
        settled = len(self._read)
        while settled > same and self._is_guess(self._read[settled - 1]):
            settled -= 1
        return None if settled > same and (not same or len(flagged) < settled) else settled

    def _begin_list(self, first: _Entry) -> Iterator[Result]:
        is_final = first.final and not self._is_guess(first)
        if not (self._repeated(first.text) and (is_final or len(self._said) >= REPEAT_WORDS)):
            self._said, self._last_final = [], ""
            yield Result(place(self._interim), final=True)

    def _take(self, entry: _Entry) -> Iterator[Result]:
        yield from self._replace_guess(entry.text)
        if self._is_guess(entry):
            self._guess = entry.text
        elif entry.text != self._last_final or self._flags_interims or entry.text[:1] == " ":
            yield self._settle(entry.text)

    def _replace_guess(self, text: str) -> Iterator[Result]:
        """Drop the guess if `text` revises it. If other speech follows, it was a final."""
        guess, self._guess = self._guess, ""
        if len(_words(guess)) >= REPEAT_WORDS or text.startswith(" "):
            old, new = letters(self._unsaid(guess)), letters(self._unsaid(text))
            length = min(len(old), max(len(new), len(old) // 2), COMPARED_LETTERS)
            if Indel.normalized_similarity(old[:length], new[:length]) < ALIKE:
                yield self._settle(guess)

    def _settle(self, text: str) -> Result:
        new = self._unsaid(text)
        self._said += [letters(word) for word, _ in _words(new)]
        self._last_final = text
        return Result(place(new), final=True)

    def _repeated(self, text: str) -> int:
        """How many words at the start of `text` are everything said so far, or 0."""
        count = len(self._said)
        if text.startswith(" ") or (self._flags_interims and count < REPEAT_WORDS):
            return 0
        again = [letters(word) for word, _ in _words(text)[:count]]
        if len(again) < count:
            return 0
        changed = sum(old != new for old, new in zip(self._said, again, strict=True))
        return count if changed <= count // 8 else 0

    def _unsaid(self, text: str) -> str:
        words = _words(text)[self._repeated(text) :]
        return "".join(word if attached else f" {word}" for word, attached in words)


def _words(text: str) -> list[tuple[str, bool]]:
    return list(find_words(text))
