"""Amazon Transcribe's transcript events, as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from decalage.formats.base import Adapter, Frame, Time
from decalage.formats.results import Result, Word, place


class _Item(Frame):
    content: str = ""
    type: str = "pronunciation"
    start_time: Time | None = None
    end_time: Time | None = None
    speaker: str | None = None


class _Alternative(Frame):
    transcript: str
    items: Sequence[_Item] = ()


class _Result(Frame):
    is_partial: bool
    alternatives: Sequence[_Alternative] = ()
    start_time: Time | None = None
    end_time: Time | None = None
    channel_id: str | None = None


class _Transcript(Frame):
    results: list[_Result]


class _Event(Frame):
    transcript: _Transcript


class Aws(Adapter):
    name = "aws"

    def read(self, fields: dict[str, Any]) -> Iterator[Result]:
        event = _Event.model_validate(fields.get("TranscriptEvent", fields))
        # A final's `ResultId` need not be its partial's, so only the channel pairs them.
        for result in event.transcript.results:
            for best in result.alternatives[:1]:
                timed = [
                    Word(item.content, item.start_time, item.end_time, item.speaker)
                    for item in best.items
                    if item.type == "pronunciation"
                ]
                words = place(best.transcript, timed, result.start_time, result.end_time)
                yield Result(words, not result.is_partial, result.channel_id)
