"""ELITR's lines. One is final when the next starts at or after its end; until then it is redone."""

import re
from collections.abc import Iterator
from typing import Any

from decalage.formats.base import Adapter, Line, read_spans
from decalage.formats.results import Result, Word, place

_CLITIC = r"(?:['’](?:s|m|t|d|n|ll|re|ve)|n['’]t)\b"
_SPLIT_CLITIC = re.compile(rf"(?<=\w) (?={_CLITIC})")
_OPENS_WITH_CLITIC = re.compile(_CLITIC)


class Elitr(Adapter):
    name = "elitr"

    def __init__(self) -> None:
        super().__init__()
        self._open = Line(None, 0, 0, "")
        self._stem = ""
        """A final word that waits for its clitic, as `I` does for `'m`."""
        self._finals: list[Word] = []
        """Final, but not yet passed on."""
        self._shown_words = 0
        self._shown_end = 0.0

    def read(self, fields: dict[str, Any]) -> Iterator[Result]:
        raise ValueError("a frame is lines of text, not JSON")

    def read_text(self, text: str) -> Iterator[Result]:
        for line in read_spans(text):
            text = " ".join(line.text.replace("<br>", " ").split()).removesuffix("...")
            yield from self._add(line._replace(text=text))

    def _add(self, line: Line) -> Iterator[Result]:
        restarted = line.end < self._open.start
        if line.start >= self._open.end or restarted:
            text, self._stem = self._text(), ""
            if _OPENS_WITH_CLITIC.match(line.text):
                text, _, self._stem = text.rpartition(" ")
            self._finals += place(text, (), self._open.start, self._open.end)
        self._open = line
        partial = place(self._text(), (), line.start, line.end)
        # The words about to be final come alone, and the rest a moment later. Wait for the rest.
        count = _count(self._finals + partial)
        if restarted or line.end >= self._shown_end or count >= self._shown_words:
            finals, self._finals = self._finals, []
            self._shown_words, self._shown_end = _count(partial), line.end
            yield Result(finals, final=True)
            yield Result(partial)

    def _text(self) -> str:
        return _SPLIT_CLITIC.sub("", f"{self._stem} {self._open.text}".strip())


def _count(spans: list[Word]) -> int:
    return sum(len(span.text.split()) for span in spans)
