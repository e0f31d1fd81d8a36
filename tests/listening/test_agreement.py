import random

import numpy as np
import pytest

from decalage.listening.agreement import RATE, Agreement, Heard, is_made_up, whole_words
from harness import SPEECH, WORDS


def talk(words, rng):
    at = 0.0
    for word in words:
        at += rng.choice([0.05] * 30 + [3, 40])
        yield Heard(f" {word}", at, at := at + rng.uniform(0.2, 0.5))


@pytest.mark.parametrize("words", [SPEECH.split(), WORDS * 3], ids=["marked", "bare"])
@pytest.mark.parametrize("seed", range(5))
def test_each_word_becomes_final_once_and_no_clip_outgrows_whisper(words, seed):
    """The recogniser mishears a word that is cut short, and its times wander."""
    rng = random.Random(seed)
    spoken = list(talk(words, rng))

    def recognise(clip, before):
        assert len(clip) < 30 * RATE
        began, ended = float(clip[0]), float(clip[-1])
        return [
            Heard(
                text if end < ended else f" um{rng.random()}.",
                max(0, start - began + rng.uniform(-0.04, 0.04)),
                end - began + rng.uniform(-0.04, 0.04),
            )
            for text, start, end in spoken
            if began < (start + end) / 2 and start < ended
        ]

    agreement, finals, now = Agreement(recognise), [], 0
    while now < (spoken[-1].end + 10) * RATE:
        # Each sample holds its own time, so that the recogniser knows where a clip lies.
        samples = np.arange(now, now := now + rng.choice([1, 1, 1, 2, 8]) * RATE)
        heard = agreement.hear((samples / RATE).astype(np.float32))
        finals += heard.final
    assert [word.word for word in finals] == words and not heard.partial
    assert [word.end for word in finals] == pytest.approx([word.end for word in spoken], abs=0.05)


def test_pieces_of_a_word_are_joined_but_han_characters_are_not():
    pieces = [Heard(text, i, i + 1) for i, text in enumerate([" 3", ".5", " cups", "你", "好"])]
    assert whole_words(pieces, 10) == [
        (" 3.5", 10, 12),
        (" cups", 12, 13),
        ("你", 13, 14),
        ("好", 14, 15),
    ]


def test_a_passage_that_takes_no_time_is_made_up():
    assert is_made_up([Heard(" so", 0, 1), Heard(" we", 1, 1), Heard(" are", 1, 1)])
    assert not is_made_up([Heard(" so", 0, 1), Heard(" we", 1, 1), Heard(" are", 1, 2)])
