"""A stretch of a session's captions, as its readers may see it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from decalage.protocol.events import EVENT, Captions, Done, Edit, Error, Event, Sentence


class Frame(NamedTuple):
    """An event, ready to send."""

    text: str
    language: str | None = None
    tail: str | None = None
    """What a `captions` event leaves as its language's tail."""
    is_only_tail: bool = False


def read_event(stored: str, edits: dict[str, str]) -> Event:
    """The event as it stands after the edits, so that no reader gets a text they replaced."""
    event = EVENT.validate_json(stored)
    if edits and isinstance(event, Captions):
        for sentence in event.sentences:
            _apply(edits, event.language, sentence)
    elif isinstance(event, Edit):
        _apply(edits, event.language, event)
    return event


def _apply(edits: dict[str, str], language: str, shown: Sentence | Edit) -> None:
    if stored := edits.get(f"{language} {shown.index}"):
        edit = Edit.model_validate_json(stored)
        shown.text, shown.hidden = "" if edit.hidden else edit.text or shown.text, edit.hidden


@dataclass(frozen=True)
class Page:
    """Some of a session's log, and the rest of its state at the same instant."""

    session: str
    start: int
    events: list[Event]
    length: int
    """Of the whole log."""
    tails: list[Captions]
    speaker: str | None
    """The connection that may speak; None if there is no such session."""

    @cached_property
    def is_done(self) -> bool:
        return bool(self.events) and isinstance(self.events[-1], Done)

    @cached_property
    def end(self) -> int:
        """It stays before `done`, so that a reader who resumes from there is told again."""
        return self.start + len(self.events) - self.is_done

    @cached_property
    def frames(self) -> list[Frame]:
        """All but `done`. They are made once, however many readers share the page."""
        # A tail follows the whole log, so it waits for the last page.
        is_last = self.start + len(self.events) >= self.length
        tails = {tail.language: tail.sentences for tail in self.tails if is_last}
        latest = {event.language: event for event in self.events if isinstance(event, Captions)}
        frames = []
        for offset, event in enumerate(self.events, self.start + 1):
            if isinstance(event, Captions):
                tail = tails.pop(event.language, []) if event is latest[event.language] else []
                frames.append(self._captions(offset, event.language, event.sentences, tail))
            elif isinstance(event, Edit | Error):
                text = event.model_copy(update={"cursor": self._cursor(offset)}).model_dump_json()
                frames.append(Frame(text, event.language if isinstance(event, Edit) else None))
        return frames + [self._captions(self.end, key, [], tail) for key, tail in tails.items()]

    def finals(self, language: str) -> list[Sentence]:
        events = (e for e in self.events if isinstance(e, Captions) and e.language == language)
        return [sentence for event in events for sentence in event.sentences]

    def _cursor(self, offset: int) -> str:
        return f"{offset}.{self.session}"

    def _captions(
        self, offset: int, language: str, finals: list[Sentence], tail: list[Sentence]
    ) -> Frame:
        event = Captions(language=language, cursor=self._cursor(offset), sentences=finals + tail)
        left = "".join(sentence.model_dump_json() for sentence in tail)
        return Frame(event.model_dump_json(), language, left, is_only_tail=not finals)
