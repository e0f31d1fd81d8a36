"""AssemblyAI's streaming API, version 3."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from decalage.formats.base import Adapter, Frame, Time
from decalage.formats.results import Result, Word, place

_WITHOUT_TEXT = "SpeechStarted Error Warning LLMGatewayResponse SpeakerRevision".split()


class _Word(Frame):
    text: str
    start: Time
    end: Time
    speaker: str | None = None


class _Turn(Frame):
    turn_order: int
    end_of_turn: bool
    transcript: str = ""
    words: Sequence[_Word] = ()
    speaker_label: str | None = None


class AssemblyAi(Adapter):
    name = "assemblyai"

    def __init__(self) -> None:
        super().__init__()
        self._ended: deque[int] = deque(maxlen=4)

    def read(self, fields: dict[str, Any]) -> Iterator[Result]:
        if fields.get("type") in ("Begin", "Termination"):
            self._ended.clear()
            yield Result(closes=True)
        elif fields.get("type") not in _WITHOUT_TEXT:
            yield from self._read_turn(_Turn.model_validate(fields))

    def _read_turn(self, turn: _Turn) -> Iterator[Result]:
        if turn.turn_order in self._ended:
            if turn.end_of_turn:
                return  # the same turn again, formatted
            self._ended.clear()  # a new session counts afresh
        timed = [
            Word(word.text, word.start / 1000, word.end / 1000, word.speaker or turn.speaker_label)
            for word in turn.words
        ]
        # Until the turn ends, `transcript` lacks the newest word.
        spoken = " ".join(word.text for word in timed)
        if turn.end_of_turn:
            words = place(turn.transcript or spoken, timed)
            self._ended.extend([turn.turn_order] if words else [])
        else:
            words = place((spoken or turn.transcript).removesuffix("—"), timed)
        yield Result(words, turn.end_of_turn, segment=turn.turn_order)
