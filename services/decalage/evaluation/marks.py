"""Scores marks, case and waiting against the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from decalage.protocol.words import split_words
from decalage.segmenter.labels import Case, Mark, bare, written_case, written_mark
from decalage.training.corpus import UNKNOWN, Corpus

# Neighbouring words are not independent, so the bootstrap draws blocks of them.
BLOCK_WORDS = 100
RESAMPLES = 1000


def project(truth: Corpus, words: Sequence[str]) -> tuple[list[int], list[int]]:
    """The true marks and cases, moved onto a recogniser's `words` by alignment."""
    marks, cases = [0] * len(words), [UNKNOWN] * len(words)
    for edit in Levenshtein.opcodes([*map(bare, truth.words)], words):
        for offset, at in enumerate(range(edit.src_start, edit.src_end)):
            # A word that was not heard leaves its mark on the one before.
            if (heard := min(edit.dest_start + offset, edit.dest_end - 1)) >= 0:
                marks[heard] = (
                    max(marks[heard], truth.marks[at]) if edit.tag == "delete" else truth.marks[at]
                )
            if edit.tag == "equal":
                cases[heard] = truth.cases[at]
    return marks, cases


def _tallies(true: NDArray[Any], found: NDArray[Any]) -> NDArray[Any]:
    """[words, 2]: twice the hits, and the labels expected plus those given. F1 is their ratio."""
    known = true != UNKNOWN
    hits = 2 * ((true == found) & (true > 0))
    return np.stack([hits, (true > 0).astype(int) + ((found > 0) & known)], axis=1)


def f1(true: Sequence[int] | NDArray[Any], found: Sequence[int] | NDArray[Any]) -> float:
    """Micro-averaged over all labels but 0, in percent."""
    hits, total = _tallies(np.asarray(true), np.asarray(found)).sum(0)
    return round(float(100 * hits / max(total, 1)), 1)


@dataclass
class MarkScore:
    true_marks: list[int] = field(default_factory=list)
    marks: list[int] = field(default_factory=list)
    true_cases: list[int] = field(default_factory=list)
    cases: list[int] = field(default_factory=list)
    waits: list[int] = field(default_factory=list)

    def add(self, truth: Corpus, sentences: Sequence[str], waits: Sequence[int]) -> None:
        words = []
        for sentence in sentences:
            written = split_words(sentence)
            words += written
            self.marks += [written_mark(word) for word in written]
            self.marks[-1] = max(self.marks[-1], Mark.PERIOD)
        true_marks, true_cases = project(truth, [bare(word) for word in words])
        self.true_marks += true_marks
        self.true_cases += true_cases
        self.cases += [written_case(word) for word in words]
        self.waits += waits

    def report(self) -> dict[str, object]:
        true, found, waits = np.array(self.true_marks), np.array(self.marks), np.array(self.waits)
        report: dict[str, object] = {"words": len(found), "f1": f1(true, found)}
        blocks = np.add.reduceat(_tallies(true, found), range(0, len(true), BLOCK_WORDS))
        draws = blocks[
            np.random.default_rng(0).integers(len(blocks), size=(RESAMPLES, len(blocks)))
        ]
        hits, totals = draws.sum(1).T
        interval = np.percentile(100 * hits / totals.clip(1), [2.5, 97.5])
        report["f1_95"] = interval.round(1).tolist()
        for mark in (Mark.COMMA, Mark.PERIOD, Mark.QUESTION):
            only = np.where(true == UNKNOWN, UNKNOWN, true == mark)
            report[f"f1_{mark.name.lower()}"] = f1(only, found == mark)
        if any(case > Case.LOWER for case in self.true_cases):
            report["f1_case"] = f1(self.true_cases, self.cases)
        report["words_waited_for_a_mark"] = round(float(waits[found > 0].mean()), 2)
        report["words_waited"] = round(float(waits.mean()), 2)
        return report
