import re
from unicodedata import normalize

import pytest

from decalage.segmenter.catalogue import Catalogue
from decalage.segmenter.local import punctuate
from decalage.segmenter.method import Method
from harness import WORDS, plain


@pytest.fixture
def write(catalogue):
    return lambda text, language="en": list(punctuate(text, language, catalogue.load))


@pytest.mark.parametrize(
    "word",
    "don't it’s 3.5 1,000 04:00 u.s. p.m. c++ 50% $5 café straße 😀 </s> <b> etc. 3.".split(),
)
def test_a_word_comes_out_as_it_went_in(write, word):
    for text in (f"{word} is what we said", f"we said {word} then we left", f"we said {word}"):
        written = " ".join(write(text))
        pattern = " ".join(re.escape(part) + "[,.?]?" for part in text.split())
        assert re.fullmatch(pattern, written.lower())
        assert ".." not in written


@pytest.mark.parametrize("address", ["anna@example.org", "example.org/Talks", "www.example.org"])
def test_an_address_keeps_its_case(write, address):
    assert write(f"{address} is the place")[0].startswith(address)


def test_names_get_their_case(write):
    text = " ".join(write("i'm told that the engineers at nasa all use an iphone in london"))
    assert text == "I'm told that the engineers at NASA all use an iPhone in London."


@pytest.mark.parametrize("title", ["dr.", "dr", "mrs."])
def test_no_sentence_breaks_after_a_title(write, title):
    sentences = write(f"then we went to see the {title} she was not there")
    assert f"{title} she" in " ".join(sentences).lower()
    assert not any(sentence.lower().endswith(title) for sentence in sentences)


def test_capitals_and_line_breaks_change_nothing(write):
    assert write("\n\n".join(WORDS).upper()) == write(" ".join(WORDS))


def test_accents_may_be_stored_apart_from_their_letters(write):
    text = "good morning everyone welcome to the café how are you today"
    assert write(normalize("NFD", text)) == [normalize("NFD", line) for line in write(text)]


def test_a_chinese_name_in_english_speech_stays_whole(write):
    assert "爵镰抄灌" in " ".join(write("welcome to the café 爵镰抄灌 how are you today"))


def test_a_stray_mark_does_not_switch_the_model_off(write):
    assert len(write(" ".join(WORDS).replace("anna", "anna,"))) > 4


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Dr. Lee joined the U.S. Army at 4 p.m.", "Then he left; why?", '"No idea."']),
        ("de", ["Am 3. Oktober kam z.B. Anna.", "Warum?"]),
        ("fr", ["Il a dit : « Bonjour. »", "Pourquoi ?", "Je ne sais pas."]),
        ("zh", ["我用 iPhone，他用iPad。", "你呢？"]),
        ("ja", ["こんにちは、世界。", "お元気ですか？"]),
        ("ar", ["مرحبا بكم.", "كيف حالكم؟", "شكرا."]),
    ],
)
def test_written_text_is_kept_and_only_split(language, sentences):
    assert list(punctuate(" ".join(sentences), language, load=None)) == sentences


def test_german(write):
    assert write("ich glaube dass wir ein problem haben was können wir jetzt tun", "de") == [
        "Ich glaube, dass wir ein Problem haben.",
        "Was können wir jetzt tun?",
    ]


def test_chinese_gets_wide_marks_and_no_spaces(write):
    text = "大家好 今天 我想谈一谈我们的城市 你们知道这里有多少人吗"
    written = "".join(write(text, "zh"))
    assert re.sub("[，。？]", "", written) == text.replace(" ", "")
    assert written.endswith("吗？") and re.match("大家好[，。]", written)


def test_an_untrained_language_gets_the_multilingual_model(write):
    sentences = write("bonjour à tous je suis très content de vous voir ici à paris", "fr")
    assert sentences[0].startswith("Bonjour") and sentences[-1].endswith("Paris.")


@pytest.mark.parametrize("method", [Method.WINDOW, Method.NGRAM])
def test_the_other_methods_punctuate(method):
    if method == Method.NGRAM:
        pytest.importorskip("kenlm")
    sentences = list(punctuate(" ".join(WORDS), "en", Catalogue(method, {}, 1).load))
    assert plain(sentences) == WORDS
    assert any(sentence.startswith("My name is") for sentence in sentences)
    assert any(sentence.startswith("Thank you") for sentence in sentences)
