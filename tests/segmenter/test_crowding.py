"""More sessions speak at once than the punctuator has time for."""

import random
from concurrent.futures import Future

import pytest

from decalage.protocol.messages import End, Hypothesis
from decalage.protocol.stages import Open, Turn, Update
from decalage.segmenter.core import Segmenter
from decalage.segmenter.local import final_texts
from decalage.segmenter.punctuator import Punctuator
from decalage.segmenter.scoring import SCORING_S, SESSIONS_AT_ONCE
from decalage.segmenter.state import Talk
from harness import WORDS, plain

SESSIONS = 3 * SESSIONS_AT_ONCE


class Crowd(Punctuator):
    """A worker whose punctuator takes `cost_s` a call."""

    def __init__(self, real, cost_s):
        self.real, self.cost_s, self.now, self.spans = real, cost_s, 0.0, 0
        self.history_words, self.rule, self.spellings = real.history_words, real.rule, {}
        loaded = Future()
        loaded.set_result(self)
        self.core = Segmenter(lambda _: loaded)
        self.turns = [Turn(None, []) for _ in range(SESSIONS)]
        self.outputs = [[] for _ in range(SESSIONS)]
        self.batch([Open(stream="a", source="en", targets=[])] * SESSIONS)

    def score(self, words, first):
        self.spans += 1
        return self.real.score(words, first)

    def score_all(self, requests):
        self.now += self.cost_s
        return super().score_all(requests)

    def batch(self, messages):
        due = []
        for at, (turn, message) in enumerate(zip(self.turns, messages, strict=True)):
            if message or (turn.wake_at is not None and turn.wake_at <= self.now):
                state = turn.state and Talk.model_validate_json(turn.state.model_dump_json())
                updates = (
                    [Update(arrived=self.now, forwarded=self.now, message=message)]
                    if message
                    else []
                )
                self.turns[at] = Turn(state, updates)
                due.append(at)
        self.core.process([self.turns[at] for at in due], lambda: self.now)
        for at in due:
            self.outputs[at] += [(self.now, x) for x in [self.turns[at].forward] if x]

    def tails(self):
        return [" ".join(s.sentence.text for s in each[-1][1].segments) for each in self.outputs]


@pytest.mark.parametrize(("cost_s", "batches"), [(SCORING_S, 3), (SCORING_S / 10, 1)])
def test_words_go_on_at_once_and_their_marks_follow(catalogue, cost_s, batches):
    crowd = Crowd(catalogue.load("en"), cost_s * 1.01)
    crowd.batch([Hypothesis(partial="good morning everyone my name is anna and")] * SESSIONS)
    marked = "Good morning, everyone. My name is Anna, and"
    unmarked = "Good morning everyone my name is anna and"
    for batch in range(1, batches + 1):
        scored = SESSIONS * batch // batches
        assert crowd.tails() == [marked] * scored + [unmarked] * (SESSIONS - scored)
        crowd.batch([None] * SESSIONS)
    assert crowd.spans == SESSIONS


@pytest.mark.parametrize("seed", range(2))
def test_no_final_is_made_from_guesses_and_no_session_starves(catalogue, seed):
    crowd, rng = Crowd(catalogue.load("en"), 2 * SCORING_S), random.Random(seed)
    said, words = [0] * SESSIONS, WORDS[:20]
    while min(said) < len(words):
        messages = []
        for at, start in enumerate(said):
            said[at] = min(len(words), start + rng.randint(1, 3))
            partial = words[said[at] : said[at] + 1] + ["pear"] * rng.randint(0, 1)
            final = " ".join(words[start : said[at]])
            messages.append(Hypothesis(final=final, partial=" ".join(partial)))
        crowd.batch(messages)
    assert all(final_texts(each)[0] == "Good morning, everyone." for each in crowd.outputs)
    crowd.batch([Hypothesis()] * SESSIONS)
    crowd.batch([End()] * SESSIONS)
    for _ in range(2):
        crowd.batch([None] * SESSIONS)
    for outputs in crowd.outputs:
        assert outputs[-1][1].last and plain(final_texts(outputs)) == words
        assert final_texts(outputs)[1] == "My name is Anna, and I work in a library."
