"""Chooses among a beam's translations, in the light of the sentence before.

A model that was trained on single sentences cannot be trusted to write two at once. But it can
say how much likelier the previous sentence makes each translation, and that settles pronouns.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Prefix

from decalage.translator import beam
from decalage.translator.jobs import Part
from decalage.translator.network import Network, Prompt, Surroundings
from decalage.translator.spec import Spec

# Rescoring changes little else, so a language listed here has it only where one of these is said.
_CUES = {"en": re.compile(r"(?i)\bits?\b")}
_WORD_OR_MARK = re.compile(r"\w+|\S")


class Search(NamedTuple):
    """How the second pass looks for its translation."""

    width: int
    """1 is greedy."""
    reach: float
    rescored_reach: float
    """See `beam.Query`. A wrong pronoun can be well ahead until the rescoring."""
    lift_weight: float
    word_cost: float
    """Captions are read in a hurry, and the models write more words than people do."""
    needs_cue: bool

    def rescores(self, text: str, language: str) -> bool:
        cue = _CUES.get(language) if self.needs_cue else None
        return self.width > 1 and self.lift_weight > 0 and (not cue or bool(cue.search(text)))

    def merit(self, score: float, lift: float, text: str) -> float:
        return score + self.lift_weight * lift - self.word_cost * len(_WORD_OR_MARK.findall(text))


def search_for(spec: Spec) -> Search:
    if not spec.context:
        return Search(4, np.inf, np.inf, lift_weight=0.5, word_cost=0.0, needs_cue=False)
    return Search(8, 1.5, 3.0, float(spec.context != "none"), word_cost=0.25, needs_cue=True)


class Choice(NamedTuple):
    """Translations of a sentence, and the sentence before it."""

    before: Part
    source: Sequence[int]
    prefix_tokens: int
    """Of the task's prefix, which the two sources both begin with."""
    outputs: Sequence[Sequence[int]]


def lifts(network: Network, spec: Spec, choices: Sequence[Choice]) -> list[list[float]]:
    """Each output's log-probability as the continuation of the sentence before, less that alone."""
    prompts, beginnings, endings = [], [], []
    nothing = Surroundings(network.join([]), 0, np.zeros(0, np.int64))
    seen = nothing if spec.context_layers else None
    for before, source, prefix_tokens, outputs in choices:
        shared = outputs[0][: min(Prefix.similarity(outputs[0], other) for other in outputs)]
        both = [*before.source[:-1], *source[prefix_tokens:]]
        prompts += [Prompt(both, (), seen), Prompt(source, (), seen)]
        beginnings += [[*before.output, *shared], shared]
        endings += [[output[len(shared) :] for output in outputs]] * 2
    scores = beam.score(network, spec, prompts, endings, beginnings)
    return [np.subtract(*pair).tolist() for pair in zip(scores[::2], scores[1::2], strict=True)]
