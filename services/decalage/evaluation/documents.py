"""Scores translated talks as documents, as Xiong et al. (2019) do."""

import random
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from itertools import pairwise

import numpy as np
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from decalage.models.runtime import Floats
from decalage.translator.context import SENTENCES
from decalage.translator.documents import Translating, first_pass, second_pass
from decalage.translator.jobs import Passage

Talks = Sequence[Sequence[str]]
RESAMPLES = 1000
CONJUNCTIONS = {
    "de": ("Und", "Aber", "Also", "Denn", "Doch", "Oder"),
    "fr": ("Et", "Mais", "Donc", "Alors", "Car", "Ou"),
    "en": ("And", "But", "So", "Because", "Yet", "Or"),
}


class Sight(StrEnum):
    """Which sentences the second pass is shown."""

    LIVE = "live"
    BOTH_SIDES = "both-sides"
    OTHER_TALK = "other-talk"
    NONE = "none"


def translated(
    engine: Translating, talks: Talks, languages: tuple[str, str], passes: int, sight: Sight
) -> list[list[str]]:
    documents = first_pass(engine, talks, languages)
    if passes == 2 and sight == Sight.OTHER_TALK:
        others = [*documents[1:], documents[0]]
        for at, (document, other) in enumerate(zip(documents[:], others, strict=True)):
            parts = [part for each in other for part in each.parts]
            ends = (SENTENCES + i % max(1, len(parts) - SENTENCES) for i in range(len(document)))
            passages = [
                Passage([each], parts[end - SENTENCES : end])
                for each, end in zip(document, ends, strict=True)
            ]
            documents[at] = [each for (each,) in engine.revise(passages)]
    elif passes == 2 and sight == Sight.NONE:
        alone = iter(second_pass(engine, [[each] for document in documents for each in document]))
        documents = [[next(alone)[0] for _ in document] for document in documents]
    elif passes == 2:
        documents = second_pass(engine, documents, both_sides=sight == Sight.BOTH_SIDES)
    return [[each.text for each in document] for document in documents]


def _passages(talks: Talks) -> list[Sequence[str]]:
    """The paper's documents: talks cut into runs of 16 sentences."""
    return [talk[at : at + SENTENCES] for talk in talks for at in range(0, len(talk), SENTENCES)]


def _counts(talks: Talks, references: Talks, *, joined: bool) -> Floats:
    """BLEU's statistics for each document, whose sentences are scored apart or as one."""
    metric, rows = BLEU(), []
    for own, theirs in zip(_passages(talks), _passages(references), strict=True):
        sides = ([" ".join(own)], [" ".join(theirs)]) if joined else (own, theirs)
        score = metric.corpus_score(sides[0], [sides[1]])
        rows.append([*score.counts, *score.totals, score.sys_len, score.ref_len])
    return np.array(rows, np.float32)


def _bleu(counts: Floats) -> float:
    total = counts.sum(0).astype(int).tolist()
    return BLEU.compute_bleu(total[:4], total[4:8], total[8], total[9]).score


def scores(talks: Talks, references: Talks, baseline: Talks | None = None) -> dict[str, object]:
    """BLEU and chrF in both forms and, against a baseline, a paired bootstrap over documents."""
    report: dict[str, object] = {}
    for form, joined in (("", False), ("document_", True)):
        counts = _counts(talks, references, joined=joined)
        report[f"{form}bleu"] = round(_bleu(counts), 2)
        own, theirs = (
            [" ".join(p) for p in _passages(x)] if joined else [line for t in x for line in t]
            for x in (talks, references)
        )
        report[f"{form}chrf"] = round(CHRF().corpus_score(own, [theirs]).score, 2)
        if baseline:
            others, rng = _counts(baseline, references, joined=joined), random.Random(0)
            draws = (rng.choices(range(len(counts)), k=len(counts)) for _ in range(RESAMPLES))
            gains = [_bleu(counts[draw]) - _bleu(others[draw]) for draw in draws]
            report[f"{form}bleu_gain"] = round(_bleu(counts) - _bleu(others), 2)
            report[f"{form}bleu_gain_95"] = np.percentile(gains, [2.5, 97.5]).round(2).tolist()
    return report


def coherence(talks: Sequence[Sequence[Sequence[int]]], vectors: Floats) -> float:
    """Equation 12, averaged: the cosine between the summed vectors of neighbouring sentences."""
    cosines = []
    for talk in talks:
        sums = [vectors[list(sentence)].sum(0) for sentence in talk if sentence]
        cosines += [a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairwise(sums)]
    return float(np.mean(cosines))


def conjunctions(talks: Talks, language: str) -> dict[str, int]:
    """How many sentences begin with each."""
    openers = Counter(line.partition(" ")[0].rstrip(",") for talk in talks for line in talk)
    return {word: openers[word] for word in CONJUNCTIONS.get(language, ())}
