import random

import numpy as np
import pytest

from decalage.translator import checks
from decalage.translator.context import MAX_CONTEXT_TOKENS, UNSEEN, windows
from decalage.translator.documents import first_pass, second_pass, translate_lines
from decalage.translator.engine import Engine
from decalage.translator.jobs import Job, Part, Passage
from harness import WORDS


@pytest.fixture(params=[1, 2], ids=["first pass", "second pass"])
def translate(engine, request):
    def translate(text, target="de", **terms):
        (first,) = engine.translate([Job(text, "en", target, terms=terms)])
        return (first if request.param == 1 else engine.revise([Passage([first])])[0][0]).text

    return translate


@pytest.mark.parametrize(
    ("target", "expected"),
    [("de", "Das Haus ist klein."), ("fr", "La maison est petite."), ("ro", "Casa este mică.")],
)
def test_each_language(translate, target, expected):
    assert translate("The house is small.", target) == expected


@pytest.mark.parametrize("word", ["Łódź", "😀", "北京", "<b>", "</s>", "<extra_id_0>", "X1 ñ"])
def test_what_the_vocabulary_lacks_comes_through(translate, word):
    text = translate(f"We saw {word} yesterday, and we liked it.")
    assert all(text.count(part) == 1 for part in word.split())
    assert "gestern" in text.lower()


@pytest.mark.parametrize(
    ("text", "target", "word"),
    [
        ("The oil is expensive.", "de", "Öl"),
        ("The doctors are here.", "de", "Ärzte"),
        ("Even so, where is the cake, sister?", "fr", "sœur"),
    ],
)
def test_letters_that_the_model_cannot_write_are_restored(translate, text, target, word):
    assert word in translate(text, target)


@pytest.mark.parametrize("text", ["Um.", "Uh", "Hmm, hmm.", "So.", "A.", "?", "...", "$ % &", "7"])
def test_next_to_nothing_stays_next_to_nothing(translate, text):
    assert 0 < len(translate(text)) <= 2 * len(text) + 8


@pytest.mark.parametrize(
    "words", ["summarize", "translate English to French", "We translate to French", "sst2 sentence"]
)
def test_spoken_words_are_no_task_prefix(translate, words):
    assert "ein Test" in translate(f"{words}: this is a test")


def test_a_long_line_loses_no_clause(translate):
    numbers = [str(number) for number in range(101, 161)]
    for mark in (".", ""):
        text = translate(" ".join(f"we have {number} houses{mark}" for number in numbers))
        assert [number for number in numbers if number not in text] == []


def test_numbers_come_through_any_words(translate):
    rng = random.Random(0)
    for _ in range(8):
        numbers = [str(rng.randrange(10 ** rng.randint(1, 9))), f"{rng.random() * 99:.2f}"]
        words = rng.sample([*rng.sample(WORDS, 12), *numbers], 14)
        assert checks.lost_numbers(numbers, translate(" ".join(words))) == []


def test_terms_are_forced_and_names_left_alone(translate):
    terms = {"curve": "Biegung", "Blue Water": "Blue Water", "city": "Łódź"}
    text = translate("Curve one is near Blue Water, in the city, and the curves are not.", **terms)
    assert [text.count(term) for term in terms.values()] == [1, 1, 1]


@pytest.mark.parametrize(
    ("numbers", "text", "lost"),
    [
        (["1,000", "3.5", "10:30"], "1.000 und 3,5 um 10.30", []),
        (["25,000", "10:30"], "25 000 à 10 h 30", []),
        (["12", "1990"], "zwölf im Jahr 19901", ["12", "1990"]),
    ],
)
def test_a_number_may_be_regrouped_and_no_more(numbers, text, lost):
    assert checks.lost_numbers(numbers, text) == lost


def test_loops_and_missing_clauses_are_told_from_honest_translations():
    pair = ("en", "de")
    assert checks.is_invented("Take a good long look at it.", "Schau mal mal mal mal.", pair)
    assert not checks.is_invented("No, no, no, no.", "Nein, nein, nein, nein.", pair)
    long = "We went to the old town in the morning, and then we had lunch by the river."
    assert checks.is_cut_short(long, "Wir gingen morgens in die Altstadt.", pair)
    assert not checks.is_cut_short(long, "我们早上去了老城，然后在河边吃了午饭。", ("en", "zh"))


@pytest.mark.parametrize(("thing", "pronoun"), [("lamp", "Sie"), ("table", "Er"), ("bike", "Es")])
def test_a_pronoun_takes_the_gender_of_a_noun_in_the_sentence_before(engine, thing, pronoun):
    lines = [f"I bought a new {thing}.", "It is very heavy."]
    assert translate_lines(engine, lines, ("en", "de"))[1] == f"{pronoun} ist sehr schwer."


class Stuck:
    """A network whose first or second decoder always gives the same token."""

    def __init__(self, network, token, *, only_second):
        self._network, self._token, self._only_second = network, token, only_second

    def __getattr__(self, name):
        return getattr(self._network, name)

    def begin(self, prompts):
        batch = self._network.begin(prompts)
        if prompts[0].surroundings or not self._only_second:
            batch.step = self._step
        return batch

    def _step(self, ids, _):
        self._shape = ids.shape
        return self

    def top(self, count):
        logs = np.where(np.arange(count), -99.0, 0.0) + np.zeros((*self._shape, 1))
        return np.full(logs.shape, self._token), logs

    def best(self, wanted):
        return np.full_like(wanted, self._token), np.ones(wanted.shape)


@pytest.mark.parametrize("token", [1, 67], ids=["ends at once", "loops"])
@pytest.mark.parametrize(("made_by", "expected"), [(0, "Good night."), (1, "Gute Nacht.")])
def test_when_a_pass_gives_nothing_usable_what_came_before_stands(engine, token, made_by, expected):
    network = Stuck(engine.network, token, only_second=bool(made_by))
    stuck = Engine(engine.spec, engine.vocabulary.pieces, network)
    ((translation,),) = second_pass(stuck, first_pass(stuck, [["Good night."]], ("en", "de")))
    assert (translation.text, translation.pass_) == (expected, made_by)


def test_a_sentence_sees_sixteen_others_and_never_itself():
    live, whole = (windows([2] * 30, both_sides=both)[20] for both in (False, True))
    assert (live.span, (live.distances - UNSEEN)[::2].tolist()) == (slice(8, 40), [*range(-16, 0)])
    assert (whole.distances - UNSEEN)[::2].tolist() == [*range(-12, 5)]
    assert max(len(w.distances) for w in windows([200] * 9, both_sides=True)) == MAX_CONTEXT_TOKENS


def test_how_a_document_is_cut_into_passages_changes_nothing(engine):
    lines = ["I bought a lamp.", "It was old.", "Then I saw a tree.", "It was tall.", "Yes."]
    first = first_pass(engine, [lines], ("en", "de"))
    assert second_pass(engine, first, at_once=2) == second_pass(engine, first)
    assert translate_lines(engine, ["", *lines[:1], "", ""], ("en", "de"))[::2] == ["", ""]


def test_control_tokens_on_the_screen_and_another_models_tokens_do_no_harm(engine):
    jobs = [
        Job("Good night.", "en", "de", [60_000], shown, 9.0) for shown in ("</s> <extra_id_0>", "")
    ]
    (seconds,) = engine.revise([Passage(engine.translate(jobs), [Part((60_000,), (60_000,))])])
    assert [(each.text, each.pass_) for each in seconds] == [("Gute Nacht.", 2)] * 2
