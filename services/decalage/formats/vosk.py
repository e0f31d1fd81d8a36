"""Vosk. A message has no type or flag: its keys say what it is."""

from collections.abc import Iterator, Sequence
from typing import Any

from decalage.formats.base import Adapter, Frame, Time
from decalage.formats.results import Result, Word, place


class _Word(Frame):
    word: str
    start: Time
    end: Time


class _Final(Frame):
    text: str | None = None
    result: Sequence[_Word] = ()


class _Message(_Final):
    partial: str | None = None
    partial_result: Sequence[_Word] = ()
    alternatives: Sequence[_Final] = ()


class Vosk(Adapter):
    name = "vosk"

    def read(self, fields: dict[str, Any]) -> Iterator[Result]:
        message = _Message.model_validate(fields)
        best = message.alternatives[0] if message.alternatives else message
        final = best.text is not None
        text, words = (
            (best.text, best.result) if final else (message.partial, message.partial_result)
        )
        if text is None:
            raise ValueError("a result has partial, text or alternatives")
        yield Result(place(text, [Word(w.word, w.start, w.end) for w in words]), final)
