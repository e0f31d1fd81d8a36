import random

from decalage.protocol.events import Sentence
from decalage.translator.steady import Screen, words_of


class Viewer:
    def __init__(self):
        self.screen, self.tail, self.finals = Screen(), [], []

    def sees(self, now, *texts, finals=0, heard=0):
        first = len(self.finals)
        sentences = [
            Sentence(index=first + i, text=text, final=i < finals, words=1, start=0, end=0)
            for i, text in enumerate(texts)
        ]
        shown = self.screen.show(sentences, self.tail, heard, now, 1.0)
        assert shown[:finals] == sentences[:finals]
        self.finals, self.tail = self.finals + shown[:finals], shown[finals:]
        return [sentence.text for sentence in self.tail]


def test_words_appear_once_they_have_stood():
    viewer = Viewer()
    assert viewer.sees(0.0, "Das Haus") == []
    assert viewer.sees(0.6, "Das Haus ist") == []
    assert viewer.sees(1.0, "Das Haus war klein") == ["Das Haus"]
    assert viewer.sees(viewer.screen.due(viewer.tail, 1.0), "Das Haus war klein") == [
        "Das Haus war klein"
    ]
    assert viewer.screen.due(viewer.tail, 1.0) is None


def test_later_words_count_as_time():
    viewer = Viewer()
    viewer.sees(0.0, "Das Haus", heard=2)
    assert viewer.sees(0.0, "Das Haus ist klein.", "Es", heard=6) == ["Das Haus"]


def test_flicker_is_not_passed_on_and_a_lasting_change_is():
    viewer = Viewer()
    viewer.sees(0.0, "Das Haus")
    assert viewer.sees(1.0, "Das Haus") == ["Das Haus"]
    assert viewer.sees(1.2, "Die Maus") == viewer.sees(1.4) == ["Das Haus"]
    assert viewer.sees(1.6, "Das Haus ist") == viewer.sees(2.0, "Die Maus") == ["Das Haus"]
    assert viewer.sees(3.0, "Die Maus ist") == ["Die Maus"]


def test_whatever_came_before_the_translation_is_shown_in_the_end():
    for seed in range(300):
        rng, viewer, now = random.Random(seed), Viewer(), 0.0
        for _ in range(8):
            texts = [
                " ".join(rng.choices("ab", k=rng.randint(1, 3))) for _ in range(rng.randrange(4))
            ]
            finals = rng.randint(0, len(texts)) * (rng.random() < 0.3)
            viewer.sees(now := now + rng.random(), *texts, finals=finals)
            indexes = [sentence.index for sentence in viewer.finals + viewer.tail]
            assert indexes == list(range(len(indexes)))
        for _ in range(10):
            if (due := viewer.screen.due(viewer.tail, 1.0)) is not None:
                viewer.sees(due, *texts[finals:])
        assert words_of(viewer.tail) == " ".join(texts[finals:]).split()
        assert viewer.screen.due(viewer.tail, 1.0) is None
