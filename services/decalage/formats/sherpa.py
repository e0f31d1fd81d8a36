"""sherpa-onnx's streaming servers. The Python one has no final flag, only a segment number."""

from collections.abc import Iterator, Sequence
from typing import Any

from decalage.formats.base import Adapter, Frame, Time
from decalage.formats.results import Result, Word, place


class _Message(Frame):
    text: str
    segment: int
    is_final: bool = False
    tokens: Sequence[str] = ()
    timestamps: Sequence[Time] = ()
    start_time: Time = 0


class Sherpa(Adapter):
    name = "sherpa-onnx"

    def read(self, fields: dict[str, Any]) -> Iterator[Result]:
        message = _Message.model_validate(fields)
        timed: list[Word] = []
        for token, offset in zip(message.tokens, message.timestamps, strict=False):
            time = message.start_time + offset
            if token.startswith((" ", "▁")) or not timed:
                timed.append(Word(token, time, time))
            else:
                timed[-1] = Word(timed[-1].text + token, timed[-1].start, time)
        yield Result(place(message.text, timed), message.is_final, segment=message.segment)

    def read_text(self, text: str) -> Iterator[Result]:
        if text.strip() != "Done!":
            raise ValueError("a frame is one JSON object, or Done!")
        yield Result(closes=True)
