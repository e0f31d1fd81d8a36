"""Deepgram: `Results` from v1, and `TurnInfo` from Flux."""

from collections.abc import Iterator, Sequence
from typing import Any

from decalage.formats.base import Adapter, Frame, Time
from decalage.formats.results import MAX_CHANNELS, Result, Word, place

_WITHOUT_TEXT = (
    "Metadata UtteranceEnd SpeechStarted Connected ConfigureSuccess ConfigureFailure Error Warning"
).split()


class _Word(Frame):
    word: str
    start: Time | None = None
    end: Time | None = None
    speaker: str | None = None


class _Alternative(Frame):
    transcript: str
    words: Sequence[_Word] = ()

    def placed(self, start: float | None, end: float | None) -> list[Word]:
        timed = [Word(w.word, w.start, w.end, w.speaker) for w in self.words if w.end is not None]
        return place(self.transcript, timed) if timed else place(self.transcript, (), start, end)


class _Channel(Frame):
    alternatives: list[_Alternative]


class _Results(Frame):
    channel: _Channel
    start: Time
    duration: Time
    is_final: bool = False
    channel_index: tuple[int, int] = (0, 1)


class _Turn(_Alternative):
    event: str
    turn_index: int
    audio_window_start: Time | None = None
    audio_window_end: Time | None = None


class Deepgram(Adapter):
    name = "deepgram"

    def __init__(self) -> None:
        super().__init__()
        self._interims: dict[int, list[Word]] = {}

    def read(self, fields: dict[str, Any]) -> Iterator[Result]:
        if fields.get("type") == "TurnInfo":
            turn = _Turn.model_validate(fields)
            words = turn.placed(turn.audio_window_start, turn.audio_window_end)
            # An eager end can be withdrawn.
            yield Result(words, turn.event == "EndOfTurn", segment=turn.turn_index)
        elif fields.get("type") not in _WITHOUT_TEXT:
            yield from self._read_results(_Results.model_validate(fields))

    def _read_results(self, results: _Results) -> Iterator[Result]:
        index, count = results.channel_index
        channel = str(index) if count > 1 else None
        end = results.start + results.duration
        best = results.channel.alternatives[:1]
        words = best[0].placed(results.start, end) if best else []
        if results.is_final:
            yield Result(words, final=True, channel=channel)
            # A final may stop short of its interim. The rest comes again, and must not blink.
            interim = self._interims.get(index % MAX_CHANNELS, [])
            words = [word for word in interim if ((word.start or 0) + (word.end or 0)) / 2 > end]
        self._interims[index % MAX_CHANNELS] = words
        yield Result(words, channel=channel)
