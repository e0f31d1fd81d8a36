import pytest
from decalage.translator.engine import Job


def translate(engine, text, target="de"):
    return engine.translate([Job(text, "en", target)])[0]


@pytest.mark.parametrize(
    ("target", "expected"),
    [("de", "Vielen Dank."), ("fr", "Je vous remercie."), ("ro", "Vă mulţumesc.")],
)
def test_each_language(engine, target, expected):
    assert translate(engine, "Thank you.", target).text == expected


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


def test_the_source_stands_when_the_model_gives_nothing(engine):
    translation = translate(engine, "Um.", "fr")
    assert (translation.text, translation.pass_) == ("Um.", 0)


def test_a_long_line_loses_no_clause(engine):
    numbers = [str(number) for number in range(101, 161)]
    text = translate(engine, " ".join(f"We have {number} houses." for number in numbers)).text
    assert [number for number in numbers if number not in text] == []
