"""Contrastive sets such as ContraPro: does the right translation score above the wrong ones?"""

from collections.abc import Sequence

from pydantic import BaseModel

from decalage.translator import beam
from decalage.translator.engine import Engine
from decalage.translator.jobs import Part, Passage, Translation
from decalage.translator.network import Prompt
from decalage.translator.rescoring import Choice, lifts

CASES_AT_ONCE = 1024


class Case(BaseModel):
    source_context: str
    target_context: str
    source: str
    correct: str
    wrong: list[str]


def accuracy(
    engine: Engine, cases: Sequence[Case], languages: tuple[str, str], passes: int
) -> float:
    """The second pass reads the set's own context in place of its first pass."""
    right = 0
    for start in range(0, len(cases), CASES_AT_ONCE):
        scores = _scores(engine, cases[start : start + CASES_AT_ONCE], languages, passes)
        right += sum(correct > max(wrong) for correct, *wrong in scores)
    return right / len(cases)


def _scores(
    engine: Engine, cases: Sequence[Case], languages: tuple[str, str], passes: int
) -> list[list[float]]:
    pieces, prefix = engine.vocabulary.pieces, engine.vocabulary.prefixes[languages]

    def part(source: str, target: str) -> Part:
        ids = (*prefix, *pieces.encode([source])[0], engine.spec.end_token)
        return Part(ids, tuple(pieces.encode([target], is_target=True)[0]))

    pairs = [(part(c.source_context, c.target_context), part(c.source, "")) for c in cases]
    outputs = [pieces.encode([case.correct, *case.wrong], is_target=True) for case in cases]
    prompts = [Prompt(own.source) for _, own in pairs]
    if passes == 1:
        return beam.score(engine.network, engine.spec, prompts, outputs)
    blank = Translation(source_text="", text="", pass_=1, tokens=[])
    passages = [Passage([blank.model_copy(update={"parts": [b]})], [a]) for a, b in pairs]
    prompts = [prompt for (prompt,) in engine.reader.prompts(passages)]
    scores = beam.score(engine.network, engine.spec, prompts, outputs)
    choices = {
        at: Choice(before, own.source, len(prefix), outputs[at])
        for at, (before, own) in enumerate(pairs)
        if engine.search.rescores(cases[at].source, languages[0])
    }
    for at, lifted in zip(
        choices, lifts(engine.network, engine.spec, [*choices.values()]), strict=True
    ):
        texts = [cases[at].correct, *cases[at].wrong]
        scores[at] = list(map(engine.search.merit, scores[at], lifted, texts))
    return scores
