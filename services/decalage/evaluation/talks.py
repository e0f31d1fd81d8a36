"""Reads the talks that the pipeline is scored on."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from decalage.errors import UserError
from decalage.files import parse_lines, read_lines
from decalage.formats.recording import WORD_S, Recorded
from decalage.protocol.messages import TimedWord
from decalage.protocol.words import split_words
from decalage.segmenter.labels import Mark
from decalage.training.corpus import UNKNOWN, Corpus

_TSV_MARKS = {"O": Mark.NONE, "COMMA": Mark.COMMA, "PERIOD": Mark.PERIOD, "QUESTION": Mark.QUESTION}
_CLITICS = frozenset({"'s", "'m", "'d", "'re", "'ve", "'ll", "n't"})


@dataclass
class Talk:
    id: str
    truth: Corpus = field(default_factory=Corpus)
    """The bare words, with the marks and cases that they should get."""
    sentences: list[str] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    """How many words there are up to the end of each sentence."""
    references: list[str] = field(default_factory=list)
    times: list[tuple[float | None, float | None]] = field(default_factory=list)

    def add_sentence(self, sentence: str) -> None:
        self.truth.add_line(sentence, keep_fillers=True)
        if self.truth.marks:
            self.truth.marks[-1] = max(self.truth.marks[-1], Mark.PERIOD)
        self.sentences.append(sentence)
        self.ends.append(len(self.truth.words))

    def word_by_word(self) -> list[Recorded]:
        """The bare words as a faultless recogniser would send them, each final at once."""
        recording = []
        at = 0.0
        times = self.times or [(None, None)] * len(self.truth.words)
        for word, (start, end) in zip(self.truth.words, times, strict=True):
            at = at + WORD_S if end is None else max(at, end)
            recording.append(Recorded(at=at, final=[TimedWord(word=word, start=start, end=end)]))
        return recording


class _Document(BaseModel):
    """Its other fields are named for languages, and hold lists of sentences."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, list[str] | str]

    id: str | int
    words: list[tuple[str, float | None, float | None]] = []


def read_talks(file: Path, source: str, target: str | None) -> list[Talk]:
    lines = read_lines(file)
    suffixes = [suffix.lower() for suffix in file.suffixes]
    if ".jsonl" in suffixes:
        return [_talk(d, source, target) for d in parse_lines(file, lines, _Document)]
    if target:
        raise UserError(f'to score translation, give JSON Lines with "{source}" and "{target}"')
    if ".tsv" in suffixes:
        return [_labelled(file, lines)]
    talk = Talk(file.stem)
    for line in lines:
        talk.add_sentence(line)
    return [talk]


def _talk(document: _Document, source: str, target: str | None) -> Talk:
    talk = Talk(str(document.id))
    if document.words and not target:
        for word, start, end in document.words:
            talk.truth.add_tokens(word, keep_fillers=True)
            talk.times += [(start, end)] * (len(talk.truth.words) - len(talk.times))
        return talk
    sentences, references = (
        getattr(document, source, None),
        getattr(document, target or source, None),
    )
    if not (isinstance(sentences, list) and isinstance(references, list)):
        raise UserError(f"talk {talk.id} needs a list of sentences for {source}, {target or ''}")
    if len(sentences) != len(references):
        raise UserError(f"talk {talk.id} has more sentences in one language than in the other")
    for sentence in sentences:
        talk.add_sentence(sentence)
    talk.references = references
    return talk


def _labelled(file: Path, lines: list[str]) -> Talk:
    """A word, a tab and the mark after it. Clitics rejoin their words, as recognisers give them."""
    talk = Talk(file.stem)
    truth = talk.truth
    for number, line in enumerate(lines, 1):
        text, _, label = line.rstrip().rpartition("\t")
        if not line.strip():
            continue
        if label.upper() not in _TSV_MARKS:
            raise UserError(
                f"{file}, line {number}: expected a word, a tab and {'|'.join(_TSV_MARKS)}"
            )
        for word in split_words(text.lower()):
            if word in _CLITICS and truth.words and not truth.marks[-1]:
                truth.words[-1] += word
            else:
                truth.words.append(word)
                truth.marks.append(Mark.NONE)
                truth.cases.append(UNKNOWN)
        if truth.marks:
            truth.marks[-1] = max(truth.marks[-1], _TSV_MARKS[label.upper()])
    return talk
