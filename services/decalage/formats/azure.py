"""Azure Speech: the JSON of `Recognizing` and `Recognized` events."""

from collections.abc import Iterator, Sequence
from typing import Any

from decalage.formats.base import Adapter, Frame, Time
from decalage.formats.results import Result, Word, place

_TICKS_PER_S = 10_000_000


class _Span(Frame):
    offset: Time = 0
    duration: Time = 0

    @property
    def seconds(self) -> tuple[float, float]:
        return self.offset / _TICKS_PER_S, (self.offset + self.duration) / _TICKS_PER_S


class _Word(_Span):
    word: str = ""


class _Best(Frame):
    display: str = ""
    lexical: str = ""
    words: Sequence[_Word] = ()
    display_words: Sequence[_Word] = ()


class _Message(_Span):
    text: str | None = None
    recognition_status: str | None = None
    display_text: str = ""
    n_best: Sequence[_Best] = ()
    speaker_id: str = "Unknown"


class Azure(Adapter):
    name = "azure"

    def read(self, fields: dict[str, Any]) -> Iterator[Result]:
        message = _Message.model_validate(fields)
        if message.recognition_status is None:
            if message.text is None:
                raise ValueError("a result has Text or RecognitionStatus")
            yield Result(place(message.text, (), *message.seconds))
        elif message.recognition_status in ("Success", "0", "NoMatch", "1"):
            best = message.n_best[0] if message.n_best else _Best()
            timed = [Word(w.word, *w.seconds) for w in best.display_words or best.words]
            text = message.display_text or best.display or best.lexical
            speaker = None if message.speaker_id == "Unknown" else message.speaker_id
            words = place(text, timed, *message.seconds)
            yield Result([word._replace(speaker=speaker) for word in words], final=True)
        else:  # it stopped, and will not finish the phrase
            yield Result(closes=True)
