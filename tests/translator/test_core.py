import pytest

from decalage.protocol.events import Done, Sentence
from decalage.protocol.stages import Segment, Segments, Turn
from decalage.protocol.timings import Span, WordTimes
from decalage.translator.core import Translator


def update(*texts, finals=0, first=0, targets=("de",), last=False):
    spans = dict.fromkeys(["ingest", "segmenter_draft", "segmenter"], Span(0, 0, 0, 0))
    segments = []
    for index, text in enumerate(texts, first):
        times = [WordTimes(word=word, spans=spans) for word in text.split()]
        sentence = Sentence(
            index=index, text=text, final=index < first + finals, words=len(times), start=0, end=0
        )
        segments.append(
            Segment(sentence=sentence, targets=list(targets), position=100 * index, times=times)
        )
    return Segments(source="en", segments=segments, last=last)


class Watched:
    def __init__(self, engine, bias=1.0):
        self.batches = []
        self._engine = engine
        self._core = Translator(self, bias)

    def translate(self, jobs):
        self.batches.append(jobs)
        return self._engine.translate(jobs)

    def run(self, *turns):
        self._core.process(turns, lambda: 1.0)
        return turns[0]

    @property
    def last_texts(self):
        return [job.text for job in self.batches[-1]]


@pytest.fixture
def watched(engine):
    return Watched(engine)


def test_only_changed_sentences_are_translated_and_the_last_output_is_the_draft(watched):
    turn = watched.run(Turn(None, [update("Good morning.", "I work")]))
    shown = turn.state.targets["de"].drafts[1].tokens
    turn = watched.run(Turn(turn.state, [update("Good morning.", "I work here", finals=1)]))
    assert [(job.text, job.draft) for job in watched.batches[-1]] == [("I work here", shown)]
    assert [s.text for s in turn.events[0].sentences] == ["Guten Morgen.", "Ich arbeite hier"]


def test_waiting_updates_keep_their_finals_and_skip_their_drafts(watched):
    waiting = [update("Good"), update("Good night.", "I", finals=1), update("I see", first=1)]
    watched.run(Turn(None, waiting))
    assert watched.last_texts == ["Good night.", "I see"]


def test_sessions_and_targets_share_one_batch(watched):
    watched.run(Turn(None, [update("Yes", targets=["de", "fr"])]), Turn(None, [update("No")]))
    assert [[job.target for job in jobs] for jobs in watched.batches] == [["de", "fr", "de"]]


def test_a_final_is_unbiased_whatever_was_shown(engine):
    watched, text = Watched(engine, bias=100.0), "The house is small."
    turn = watched.run(Turn(None, [update("I work here")]))
    turn = watched.run(Turn(turn.state, [update(text)]))
    assert turn.events[0].sentences[0].text.startswith("Ich arbeite")
    turn = watched.run(Turn(turn.state, [update(text, finals=1, last=True)]))
    assert turn.events[0].sentences[0].text == "Das Haus ist klein."
    assert (turn.events[1:], turn.state) == ([Done()], None)


def test_a_retracted_tail_is_cleared(watched):
    turn = watched.run(Turn(None, [update("Well")]))
    assert watched.run(Turn(turn.state, [update()])).events[0].sentences == []
