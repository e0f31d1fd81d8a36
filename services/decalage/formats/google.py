"""Google Cloud Speech-to-Text's streaming responses, v1 or v2, as JSON."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from decalage.formats.base import Adapter, Frame, Time, plain_key
from decalage.formats.results import Result, Word, place

_WITHOUT_TEXT = {"speecheventtype", "error", "totalbilledtime", "metadata"}


class _Parts(Frame):
    seconds: Time = 0
    nanos: Time = 0


def _seconds(duration: Any) -> Any:
    if isinstance(duration, dict):
        parts = _Parts.model_validate(duration)
        return parts.seconds + parts.nanos / 1e9
    return duration.removesuffix("s") if isinstance(duration, str) else duration


_Duration = Annotated[Time | None, BeforeValidator(_seconds)]


def _either(name: str) -> Any:
    """A time, under v1's name or v2's. Protobuf leaves out a zero."""
    return Field(None, validation_alias=AliasChoices(f"{name}time", f"{name}offset"))


class _Word(Frame):
    word: str
    start: _Duration = _either("start")
    end: _Duration = _either("end")
    speaker_label: str = ""
    speaker_tag: int = 0

    def timed(self) -> Word:
        speaker = self.speaker_label or (str(self.speaker_tag) if self.speaker_tag else None)
        return Word(self.word, self.start, self.end, speaker)


class _Alternative(Frame):
    transcript: str = ""
    words: Sequence[_Word] = ()


class _Result(Frame):
    alternatives: Sequence[_Alternative] = ()
    is_final: bool = False
    end: _Duration = _either("resultend")
    channel_tag: int = 0


class _Response(Frame):
    results: list[_Result] | None = None


class Google(Adapter):
    name = "google"

    def read(self, fields: dict[str, Any]) -> Iterator[Result]:
        results = _Response.model_validate(fields).results
        if results is None and fields and not _WITHOUT_TEXT & set(map(plain_key, fields)):
            raise ValueError("a response has results, a speech event or an error")
        # The interims are pieces of one hypothesis, and bring their own spaces.
        interims: dict[str | None, tuple[str, float | None]] = {}
        for result in results or ():
            channel = str(result.channel_tag) if result.channel_tag else None
            best = result.alternatives[0] if result.alternatives else _Alternative()
            if result.is_final:
                timed = [word.timed() for word in best.words]
                yield Result(place(best.transcript, timed, None, result.end), True, channel)
            else:
                before, _ = interims.get(channel, ("", None))
                interims[channel] = before + best.transcript, result.end
        for channel, (text, end) in interims.items():
            yield Result(place(text, end=end), channel=channel)
