"""A simulated recogniser does all that the contract allows, and every word must come out once."""

import math
import random
import zlib
from concurrent.futures import Future
from dataclasses import dataclass, field

import pytest

from decalage.protocol.messages import End, Hypothesis, TimedWord
from decalage.protocol.stages import Open, Turn, Update
from decalage.segmenter.core import Segmenter
from decalage.segmenter.intake import MAX_FLEXIBLE_S, MAX_FLEXIBLE_WORDS
from decalage.segmenter.labels import Case
from decalage.segmenter.punctuator import Punctuator, Score
from decalage.segmenter.rule import Rule
from decalage.segmenter.sentences import MAX_WRITTEN_SENTENCE_WORDS
from decalage.segmenter.state import Talk
from harness import WORDS, plain


class Fickle(Punctuator):
    """Changes its mind whenever a nearby word changes, as no trained model would."""

    history_words = 3
    rule = Rule(1, 4, sure=0.6)

    def __init__(self):
        self.spellings = {}

    def score(self, words, first):
        scores = []
        for at in range(first, len(words)):
            luck = zlib.crc32(" ".join(words[at : at + 3]).encode())
            mark = max(0, luck % 20 - 16)
            odds = tuple(math.log(0.7 if m == mark else 0.1) for m in range(4))
            scores.append(Score(odds, Case(luck // 20 % 4)))
        return scores


@dataclass
class Recogniser:
    rng: random.Random
    vocabulary: list | None
    now: float = 1000.0
    partial: list = field(default_factory=list)
    born: list = field(default_factory=list)
    frozen: int = 0
    """How many of the partial's words the server may have made final."""
    spoken: list = field(default_factory=list)
    updates: list = field(default_factory=list)

    def talk(self, steps):
        self.gives_finals, self.is_timed = self.rng.random() < 0.7, self.rng.random() < 0.5
        self.is_written = not self.vocabulary and self.rng.random() < 0.25
        self.speaker = None
        self.restart()
        acts = {self.extend: 12, self.revise: 3, self.hear: 2, self.wait: 1, self.restart: 0.3}
        acts |= {self.finalise: 4 * self.gives_finals, self.respell: 1, self.interrupt: 0.3}
        for act in self.rng.choices(list(acts), list(acts.values()), k=steps):
            self.now += self.rng.random()
            old = sum(self.now - born >= MAX_FLEXIBLE_S for born in self.born)
            self.frozen = max(self.frozen, old, len(self.partial) - MAX_FLEXIBLE_WORDS)
            act()
        self.spoken += self.partial
        self.send(End())

    def send(self, message):
        self.updates.append(Update(arrived=self.now, forwarded=self.now, message=message))

    def hear(self, final=(), partial=None):
        def form(words):
            if not self.is_timed:
                return " ".join(words)
            times = [self.rng.uniform(0, self.now - 1000) for _ in words]
            return [
                TimedWord(word=w, start=t, end=t + 1) for w, t in zip(words, times, strict=True)
            ]

        partial = self.partial if partial is None else partial
        self.send(Hypothesis(final=form(final), partial=form(partial), speaker=self.speaker))

    def word(self):
        if self.vocabulary:
            return self.rng.choice(self.vocabulary)
        ending = self.rng.choice(["", "", "", "", ",", "."]) if self.is_written else ""
        first = self.rng.choice("wwwW") if self.is_written else "w"
        return f"{first}{self.rng.getrandbits(40):010x}{ending}"

    def extend(self):
        for _ in range(self.rng.choice([1, 1, 2, 3, 12])):
            self.partial.append(self.word())
            self.born.append(self.now)
        self.hear()

    def revise(self):
        kept = max(self.frozen, len(self.partial) - self.rng.randint(1, 5))
        del self.partial[kept:], self.born[kept:]
        self.rng.choice([self.hear, self.extend])()

    def respell(self):
        """Revise one of several words, even if the server has already made it final."""
        if self.frozen >= 12 and not self.vocabulary:
            at = self.rng.randrange(self.frozen)
            self.partial[at] = self.partial[at][:11] + self.rng.choice("xyz")
            self.hear()

    def finalise(self):
        count = self.rng.choice([len(self.partial), self.rng.randint(0, len(self.partial))])
        final = self.partial[:count]
        self.spoken += final
        del self.partial[:count], self.born[:count]
        self.frozen = max(0, self.frozen - count)
        if self.rng.random() < 0.3:  # the final and the partial come as two messages
            self.hear(final, [])
            final = []
        self.hear(final)

    def wait(self):
        self.now += self.rng.choice([2, 5, 40])

    def interrupt(self):
        self.speaker = self.rng.choice("AB")

    def restart(self):
        self.spoken += self.partial
        self.partial, self.born, self.frozen = [], [], 0
        self.send(Open(stream=str(len(self.updates)), source="en", targets=["de"]))


def play(updates, punctuator, rng):
    """Deliver the updates in random batches, through a checkpoint each time, as a worker would."""
    loaded = Future()
    loaded.set_result(punctuator)
    core = Segmenter(lambda _: loaded)
    checkpoint = wake_at = None
    while updates:
        count = rng.choice([1, 1, 1, 2, 9])
        if wake_at is not None and wake_at < updates[0].arrived and rng.random() < 0.7:
            count = 0
        batch, updates = updates[:count], updates[count:]
        now = batch[-1].arrived if batch else wake_at
        turn = Turn(checkpoint and Talk.model_validate_json(checkpoint), batch)
        core.process([turn], now.__float__)
        checkpoint, wake_at = turn.state and turn.state.model_dump_json(), turn.wake_at
        assert wake_at is None or batch or wake_at > now, "the timer would spin"
        if turn.forward:
            yield turn.forward
    assert checkpoint is None


def check(seed, punctuator, vocabulary, steps):
    rng = random.Random(seed)
    recogniser = Recogniser(rng, vocabulary)
    recogniser.talk(steps)
    outputs = list(play(recogniser.updates, punctuator, rng))

    finals = []
    for output in outputs:
        sentences = [segment.sentence for segment in output.segments]
        # Indexes only go on from the finals, so no final sentence is ever sent again.
        assert [s.index for s in sentences] == [len(finals) + i for i in range(len(sentences))]
        assert [s.final for s in sentences] == sorted((s.final for s in sentences), reverse=True)
        assert all(s.words == len(s.text.split()) <= MAX_WRITTEN_SENTENCE_WORDS for s in sentences)
        finals += [sentence.text for sentence in sentences if sentence.final]
    # A respelt word keeps its first 11 characters.
    assert [w[:11] for w in plain(finals)] == [w[:11] for w in plain(recogniser.spoken)]
    assert [output.last for output in outputs] == [False] * (len(outputs) - 1) + [True]


@pytest.mark.parametrize("seed", range(150))
def test_every_word_comes_out_once_and_in_order(seed):
    check(seed, Fickle(), None, 120)


@pytest.mark.parametrize("seed", range(50))
def test_the_same_when_words_repeat(seed):
    check(seed, Fickle(), ["no", "yes", "the"], 120)


@pytest.mark.parametrize("seed", range(5))
def test_the_same_with_the_real_model(seed, catalogue):
    check(seed, catalogue.load("en"), WORDS, 60)
