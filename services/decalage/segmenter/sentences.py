"""Punctuates the open words and cuts them into sentences (Cho et al. 2015)."""

from collections.abc import Iterator
from dataclasses import dataclass

from decalage.protocol.events import Sentence
from decalage.protocol.words import has_han
from decalage.segmenter import style, writing
from decalage.segmenter.labels import Mark, bare, core, has_final_mark, is_title, written_mark
from decalage.segmenter.punctuator import Punctuator
from decalage.segmenter.rule import end_probability, ending
from decalage.segmenter.state import Talk

MAX_SENTENCE_WORDS = 60
MAX_WRITTEN_SENTENCE_WORDS = 100
WRITTEN_LONG_PAUSE_S = 3.0
# The last word of a finished sentence has at least this chance of an end, with no word after it.
FINISHED = 0.1


def length_of(word: str) -> float:
    """What a word adds to its sentence's length. A Han character counts as half."""
    return 0.5 if has_han(word) else 1.0


@dataclass
class Cutter:
    """One reading of a talk's open words. Without a punctuator they stay as they were written."""

    talk: Talk
    punctuator: Punctuator | None
    is_shouted: bool = False
    may_commit: bool = True

    def sentences(self) -> Iterator[Sentence]:
        """The sentences that have become final, then the tail. Commits the marks that it can."""
        talk = self.talk
        index, start, length = talk.index, 0, 0.0
        marks: list[Mark] = []
        settled = self.may_commit and not talk.owed
        # Words before a break have no reason to wait for later ones.
        last_break = max(filter(self._breaks_after, range(talk.finalised)), default=-1)
        for at, word in enumerate(talk.words):
            length += length_of(word.text)
            mark, is_sure = self._mark(at, length)
            marks.append(mark)
            settled = settled and (is_sure or at <= last_break) and at < talk.finalised
            settled = settled and all(talk.position + start < change for change in talk.sources)
            if settled and self.punctuator and at == len(talk.committed):
                talk.committed.append(mark)
            if mark.ends_sentence or at + 1 == len(talk.words):
                yield self._sentence(index, start, marks, final=settled and mark.ends_sentence)
                index, start, length, marks = index + 1, at + 1, 0.0, []

    def seems_finished(self) -> bool:
        return bool(self.talk.scores) and end_probability(self.talk.scores[-1].marks) >= FINISHED

    def _breaks_after(self, at: int) -> bool:
        """Whether silence, a long pause, another speaker or the talk's end follows a word."""
        word = self.talk.words[at]
        if at + 1 == len(self.talk.words):
            return word.before_silence or self.talk.ending
        following = self.talk.words[at + 1]
        pause_s = self.punctuator.rule.long_pause_s if self.punctuator else WRITTEN_LONG_PAUSE_S
        is_paused = word.pause_until(following) >= pause_s and not is_title(word.text)
        return word.before_silence or following.speaker != word.speaker or is_paused

    def _mark(self, at: int, length: float) -> tuple[Mark, bool]:
        """The mark after a word, and whether it is settled."""
        talk = self.talk
        word, ahead = talk.words[at], len(talk.words) - at - 1
        cap = MAX_SENTENCE_WORDS if self.punctuator else MAX_WRITTEN_SENTENCE_WORDS
        if self._breaks_after(at) or (ahead and length >= cap + is_title(word.text)):
            return (ending(talk.scores[at].marks) if self.punctuator else Mark.PERIOD), True
        if not self.punctuator:
            return self._written_end(at)
        if at < len(talk.committed):
            return talk.committed[at], True
        if has_final_mark(word.text) and not style.is_ambiguous(word.text, talk.source):
            return written_mark(word.text), True
        if not ahead:
            return Mark.NONE, False  # a mark after the newest word would be a guess
        following = talk.words[at + 1]
        mark, is_sure = self.punctuator.rule.choose(
            talk.scores[at].marks, ahead=ahead, length=length, pause_s=word.pause_until(following)
        )
        return (mark if self._takes_a_mark(word.text, following.text) else Mark.NONE), is_sure

    def _takes_a_mark(self, word: str, following: str) -> bool:
        is_marked = written_mark(word) or not core(following)
        # In other languages, a run of Han characters is a name.
        in_name = (
            has_han(word) and has_han(following) and self.talk.source not in writing.WIDE_MARKS
        )
        in_term = self.talk.glossary_at(self.talk.position).joins(word, following)
        return not (is_marked or in_name or in_term or is_title(word))

    def _written_end(self, at: int) -> tuple[Mark, bool]:
        talk = self.talk
        text, is_last = talk.words[at].text, at + 1 == len(talk.words)
        if at and style.is_closing_quote(text):
            text = talk.words[at - 1].text + text
        is_ambiguous = style.is_ambiguous(text, talk.source)
        is_known = at + 1 < talk.finalised
        following = "" if is_last else talk.words[at + 1].text
        # Some recognisers write their finals and leave their partials bare.
        if at + 1 == talk.finalised and not is_ambiguous:
            following = ""
        if style.ends_sentence(text, following, talk.source):
            return Mark.PERIOD, is_known or not is_ambiguous
        return Mark.NONE, is_known

    def _sentence(self, index: int, start: int, marks: list[Mark], *, final: bool) -> Sentence:
        talk = self.talk
        words = talk.words[start : start + len(marks)]
        texts = [word.text.lower() if self.is_shouted else word.text for word in words]
        if start + len(words) == len(talk.words) > talk.finalised:
            texts[-1] = _without_stop(texts[-1], talk.source)
        if self.punctuator:
            scores, spellings = talk.scores[start:], self.punctuator.spellings
            for at, (text, mark, score) in enumerate(zip(texts, marks, scores, strict=False)):
                spelling = spellings.get(bare(text))
                text = writing.with_case(text, score.case, spelling, talk.source, opens=at == 0)
                texts[at] = writing.with_mark(text, mark, talk.source)
        return Sentence(
            index=index,
            text=talk.glossary_at(talk.position + start).respelt(writing.join(words, texts)),
            final=final,
            words=len(words),
            start=round(words[0].start, 3),
            end=round(max(words[0].start, words[-1].end), 3),
            speaker=words[0].speaker,
        )


def _without_stop(text: str, language: str) -> str:
    """Recognisers end each partial with a full stop, wherever the speaker has got to."""
    return text if style.is_ambiguous(text, language) else text.rstrip(".。…") or text
