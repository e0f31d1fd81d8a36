"""The last few lines of a live talk, as a streaming tool shows them."""

from decalage.protocol.events import Captions, Edit, Event, Ready
from decalage.protocol.words import find_words
from decalage.subtitles.breaks import columns


class Rolling:
    def __init__(self, lines: int, width: int, *, drafts: bool) -> None:
        self._lines = lines
        self._width = width
        self._with_drafts = drafts
        self._finals: dict[int, str] = {}
        self._drafts: list[str] = []

    def take(self, event: Event) -> None:
        if isinstance(event, Ready):
            self._finals, self._drafts = {}, []
        elif isinstance(event, Edit) and event.index in self._finals:
            self._finals[event.index] = event.text
        elif isinstance(event, Captions):
            self._finals |= {s.index: s.text for s in event.sentences if s.final}
            self._finals = dict(list(self._finals.items())[-self._lines :])
            self._drafts = [s.text for s in event.sentences if self._with_drafts and not s.final]

    def fade(self) -> None:
        """Take the finished sentences away."""
        self._finals = {}

    def text(self) -> str:
        # Each sentence starts a line and each line is filled, so a new word moves no earlier one.
        lines: list[str] = []
        for sentence in (*self._finals.values(), *self._drafts):
            for position, (word, attached) in enumerate(find_words(sentence)):
                longer = f"{lines[-1]}{'' if attached else ' '}{word}" if position else ""
                if longer and columns(longer) <= self._width:
                    lines[-1] = longer
                else:
                    lines.append(word)
        return "\n".join(lines[-self._lines :])
