"""Reads punctuated text as bare words with a mark and a case each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from decalage.files import parse_lines, read_lines
from decalage.protocol.words import split_words
from decalage.segmenter.labels import (
    TITLES,
    Case,
    Mark,
    bare,
    core,
    is_abbreviation,
    written_case,
    written_mark,
)

# A label that the text does not settle, and that the loss skips.
UNKNOWN = -100

NOT_SPOKEN = re.compile(r"\\?\[[^\]\n]{0,80}\]|<[^>\n]{0,40}>|\{[^}\n]{0,40}\}|\([A-Z][a-z]+\.?\)")
_DASH = re.compile(r"--+|[—–]|(?<=\s)-(?=\s)")
_ELLIPSIS = re.compile(r"\.{2,}|…")
_FILLERS = frozenset({"uh", "um", "mm", "hmm", "mm-hmm", "er", "erm"})


@dataclass(frozen=True)
class Source:
    files: tuple[Path, ...]
    share: float | None = None
    """Its weight among the sources; without one, its number of words."""


@dataclass
class Corpus:
    """All of a source's words, end to end."""

    words: list[str] = field(default_factory=list)
    marks: list[int] = field(default_factory=list)
    cases: list[int] = field(default_factory=list)
    spellings: Counter[str] = field(default_factory=Counter)
    """How often each word was written each way, sentence starts aside."""
    _opens_sentence: bool = True

    def add_line(self, line: str, *, keep_fillers: bool) -> None:
        # A line may be a turn, a subtitle or a wrapped line, so its end says little by itself.
        self._opens_sentence = not self.marks or self.marks[-1] != Mark.COMMA
        self.add_tokens(line, keep_fillers=keep_fillers)
        if self.marks and self.marks[-1] == Mark.NONE and line.strip():
            self.marks[-1] = UNKNOWN  # until a word in lower case shows that the sentence goes on

    def add_tokens(self, text: str, *, keep_fillers: bool) -> None:
        text = _ELLIPSIS.sub(" … ", _DASH.sub(" , ", NOT_SPOKEN.sub(" ", text)))
        for token in split_words(text):
            word, mark = bare(token), written_mark(token)
            if not any(map(str.isalnum, word)) or (word in _FILLERS and not keep_fillers):
                self._mark_last(mark, token)
                self._opens_sentence |= mark.ends_sentence
                continue
            case = written_case(token)
            if self.marks and self.marks[-1] == UNKNOWN and case == Case.LOWER:
                self.marks[-1] = Mark.NONE
            # A sentence's first capital says nothing about the word itself.
            hidden = self._opens_sentence and case == Case.CAPITAL and word.split("'")[0] != "i"
            if not hidden:
                self.spellings[core(token)] += 1
            self.words.append(word)
            self.cases.append(UNKNOWN if hidden else case)
            # "... in the U.S. Congress" or "... in the U.S. Then"?
            self.marks.append(UNKNOWN if is_abbreviation(token) and word not in TITLES else mark)
            self._opens_sentence = mark.ends_sentence

    def _mark_last(self, mark: Mark, token: str) -> None:
        """Move the mark of a dropped token onto the word before it."""
        if self.marks and (mark.ends_sentence or token == ","):
            self.marks[-1] = max(self.marks[-1], mark)


class _Document(BaseModel):
    text: str


def documents_of(path: Path) -> Iterator[str]:
    lines = read_lines(path)
    if ".jsonl" not in path.suffixes:
        yield "\n".join(lines)
        return
    for document in parse_lines(path, lines, _Document):
        yield document.text


def read_corpus(files: Sequence[Path]) -> Corpus:
    """Read plain text, or JSON Lines with a `text` field."""
    corpus = Corpus()
    for number, document in enumerate(text for path in files for text in documents_of(path)):
        for line in document.splitlines():
            # Most recognisers drop fillers, so most documents do.
            corpus.add_line(line, keep_fillers=number % 4 == 0)
    return corpus


def usual_spellings(corpora: Sequence[Corpus]) -> list[str]:
    """The words that have capitals nine times in ten, each as it is most often written."""
    counts = sum((corpus.spellings for corpus in corpora), Counter[str]())
    commonest = {form.lower(): form for form, n in reversed(counts.most_common()) if n >= 3}
    return sorted(form for word, form in commonest.items() if counts[form] > 9 * counts[word])
