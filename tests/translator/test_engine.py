import numpy as np
import pytest

from decalage.cli.options import DEFAULT_MODEL
from decalage.models.cache import converted
from decalage.translator.engine import Engine, Job


def translate(engine, text, target="de"):
    return engine.translate([Job(text, "en", target)])[0]


@pytest.mark.parametrize(
    ("target", "expected"),
    [("de", "Das Haus ist klein."), ("fr", "La maison est petite."), ("ro", "Casa este mică.")],
)
def test_each_language(engine, target, expected):
    assert translate(engine, "The house is small.", target).text == expected


@pytest.mark.parametrize("word", ["Łódź", "😀", "北京", "<b>", "</s>", "<extra_id_0>", "X1 ñ"])
def test_what_the_vocabulary_lacks_comes_through(engine, word):
    text = translate(engine, f"We saw {word} yesterday, and we liked it.").text
    assert all(text.count(part) == 1 for part in word.split())
    assert "gestern" in text.lower()


@pytest.mark.parametrize(
    ("text", "target", "word"),
    [
        ("The oil is expensive.", "de", "Öl"),
        ("The changes are small.", "de", "Änderungen"),
        ("Even so, where is the cake, sister?", "fr", "sœur"),
    ],
)
def test_letters_that_the_model_cannot_write_are_restored(engine, text, target, word):
    assert word in translate(engine, text, target).text


class Stuck:
    """A network that always gives the same token."""

    def __init__(self, token):
        self.token = token

    def encode(self, ids, lengths):
        return [np.zeros((len(ids), 1, 1, 1), np.float32)]

    def step(self, ids, *_):
        logits = np.zeros((*ids.shape, 100), np.float32)
        logits[..., self.token] = 1
        return logits, [np.zeros((len(ids), 1, ids.shape[1], 1), np.float32)]


@pytest.mark.parametrize("token", [1, 67], ids=["ends at once", "loops"])
def test_the_source_stands_when_the_model_gives_nothing_usable(token):
    engine = Engine(converted("decalage.translator.convert", DEFAULT_MODEL), Stuck(token))
    translation = translate(engine, "Good night.")
    assert (translation.text, translation.pass_) == ("Good night.", 0)


def test_a_long_line_loses_no_clause(engine):
    numbers = [str(number) for number in range(101, 161)]
    text = translate(engine, " ".join(f"We have {number} houses." for number in numbers)).text
    assert [number for number in numbers if number not in text] == []
