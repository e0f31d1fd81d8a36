"""whisper_streaming and SimulStreaming. All their text is new and confirmed."""

from collections.abc import Iterator
from typing import Any

from decalage.formats.base import Adapter, Frame, Time, read_spans
from decalage.formats.results import Result, Word, place
from decalage.protocol.words import is_unspaced

_CLOSED = (*".?!…。？！", '."', '?"', '!"', ".”", "?”", "!”")
# Chinese has no spaces, so its last "word" would grow to the whole sentence.
_MAX_HELD_CHARACTERS = 30


class _Message(Frame):
    text: str | None = None
    start: Time | None = None
    end: Time | None = None
    is_final: bool | None = None
    """The voice stopped. Without it the text is confirmed all the same."""


class WhisperStreaming(Adapter):
    name = "whisper-streaming"

    def __init__(self) -> None:
        super().__init__()
        self._held: list[Word] = []
        """The last word, while the next line may still add to it."""
        self._leads_with_spaces = False

    def read(self, fields: dict[str, Any]) -> Iterator[Result]:
        message = _Message.model_validate(fields)
        if message.text is None and message.is_final is None:
            raise ValueError("a result has text or is_final")
        yield from self._add(message.text or "", message.start, message.end, bool(message.is_final))

    def read_text(self, text: str) -> Iterator[Result]:
        for line in read_spans(text):
            yield from self._add(line.text, line.start, line.end, stopped=False)

    def _add(
        self, text: str, start: float | None, end: float | None, stopped: bool
    ) -> Iterator[Result]:
        # Some backends never lead with a space; in the others, its absence continues a word.
        self._leads_with_spaces |= text.startswith(" ")
        words = self._held
        continues = self._leads_with_spaces or not text[:1].isalnum() or is_unspaced(text[:1])
        if words and text[:1].strip() and continues:
            text, start, words = words[0].text + text, words[0].start, []
        tokens = text.split()
        if tokens:
            *head, last = tokens
            parted = None if start is None or end is None else end - (end - start) / len(tokens)
            words = [*words, *place(" ".join(head), (), start, parted), Word(last, parted, end)]
        is_open = words and not stopped and not words[-1].text.endswith(_CLOSED)
        self._held = words[-1:] if is_open and len(words[-1].text) < _MAX_HELD_CHARACTERS else []
        yield Result(words[: len(words) - len(self._held)], final=True)
        yield Result(self._held)
