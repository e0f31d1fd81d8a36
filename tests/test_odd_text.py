"""No text that ingest accepts may stop a worker or lose a character."""

import random

import pytest

from decalage.protocol.messages import End, Hypothesis
from decalage.protocol.stages import Turn
from decalage.segmenter.local import LocalSession, final_texts
from decalage.translator.core import Translator

PIECES = [
    *"the The DR. u.s. 3. İ ß ǆ ﬁ 我 。 「 」 の ? ! . … , ; « » \" ' ( - X1 </s> <unk>".split(),
    *["\\1", "😀"],
    *["\0", "\u200b", "\u0301", "\ufeff", "\x1b[2J", "\u2028", "\n", "(" * 150, "é" * 150],
    *[" "] * 25,
]


def letters(text):
    return [c for c in text.casefold() if c.isalnum()]


@pytest.mark.parametrize("seed", range(20))
def test_odd_text_goes_through_both_stages(seed, catalogue, engine):
    rng = random.Random(seed)
    session = LocalSession(lambda _: catalogue.load("en"), "en", ["de"])
    texts = ["".join(rng.choices(PIECES, k=rng.randint(0, 6))) for _ in range(16)]
    texts = [rng.choice([str, str.lower, str.upper])(text) for text in texts]
    outputs = []
    for final, partial in zip(texts[::2], texts[1::2], strict=True):
        outputs += session.send(Hypothesis(final=final, partial=partial))
    outputs += session.send(End())
    assert letters("".join(final_texts(outputs))) == letters("".join(texts[::2]) + texts[-1])

    turn = Turn(None, [output for _, output in outputs])
    Translator(engine).process([turn], lambda: 0.0)
    sentences = [sentence for event in turn.events[:-1] for sentence in event.sentences]
    assert len(sentences) == len(final_texts(outputs))
    assert all(sentence.final and sentence.text for sentence in sentences)
