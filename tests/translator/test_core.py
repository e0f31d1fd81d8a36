from itertools import count

import pytest

from decalage.protocol.events import Done, Sentence
from decalage.protocol.messages import DEFAULT_STEADINESS, FINALS_ONLY
from decalage.protocol.stages import Segment, Segments, Turn
from decalage.protocol.timings import Span, WordTimes
from decalage.translator import beam
from decalage.translator import engine as engines
from decalage.translator.core import BATCH_WORDS, DEADLINE_S, STAYS_CROWDED_S, Translator


def update(*texts, finals=0, first=0, targets=("de",), last=False, steadiness=0):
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
    return Segments(source="en", segments=segments, last=last, steadiness=steadiness)


class Watched:
    def __init__(self, engine, passes=2):
        self.batches, self.passages = [], []
        self._engine = engine
        self._core = Translator(self, passes)

    def translate(self, jobs):
        self.batches.append(jobs)
        return self._engine.translate(jobs)

    def revise(self, passages):
        self.passages += passages
        return self._engine.revise(passages)

    def run(self, *turns, now=1.0):
        for turn in turns:  # as the worker stores it
            turn.state = turn.state and turn.state.model_validate_json(turn.state.model_dump_json())
        self._core.process(turns, lambda: now)
        return turns[0]

    @property
    def last_texts(self):
        return [job.text for job in self.batches[-1]]


@pytest.fixture
def watched(engine):
    return Watched(engine)


def shown(turn):
    return [(sentence.text, sentence.pass_) for sentence in turn.events[0].sentences]


def test_only_changed_sentences_are_translated_and_the_last_output_is_the_draft(watched):
    turn = watched.run(Turn(None, [update("Good morning.", "The small house is")]))
    assert shown(turn)[0] == ("Guten Morgen.", 1)
    draft = turn.state.targets["de"].drafts[1].tokens
    turn = watched.run(
        Turn(turn.state, [update("Good morning.", "The small house is old", finals=1)])
    )
    assert [(job.text, job.draft) for job in watched.batches[-1]] == [
        ("The small house is old", draft)
    ]
    assert (shown(turn)[0], len(watched.passages)) == (("Guten Morgen.", 2), 1)


def test_waiting_updates_keep_their_finals_and_skip_their_drafts(watched):
    waiting = [update("Good"), update("Good night.", "I", finals=1), update("I see", first=1)]
    watched.run(Turn(None, waiting))
    assert watched.last_texts == ["Good night.", "I see"]


def test_sessions_and_targets_share_one_batch(watched):
    watched.run(Turn(None, [update("Yes", targets=["de", "fr"])]), Turn(None, [update("No")]))
    assert [[job.target for job in jobs] for jobs in watched.batches] == [["de", "fr", "de"]]


def test_a_wrong_draft_does_not_reach_the_final(watched):
    turn = watched.run(Turn(None, [update("I work here", steadiness=DEFAULT_STEADINESS)]))
    turn = watched.run(Turn(turn.state, []), now=9.0)
    assert shown(turn)[0][0].startswith("Ich arbeite")
    last = update("The house is small.", finals=1, last=True, steadiness=DEFAULT_STEADINESS)
    turn = watched.run(Turn(turn.state, [last]))
    assert shown(turn) == [("Das Haus ist klein.", 2)]
    assert (turn.events[1:], turn.state, turn.wake_at) == ([Done()], None, None)


def test_the_second_pass_sees_the_first_pass_of_the_last_sixteen_sentences(watched):
    turn = Turn(None, [])
    for index in range(18):
        turn = watched.run(Turn(turn.state, [update(f"Number {index}.", finals=1, first=index)]))
    earlier = [passage.translations[0].parts[0] for passage in watched.passages[1:-1]]
    assert (watched.passages[-1].earlier, watched.passages[-1].later) == (earlier, None)


@pytest.mark.parametrize(("passes", "now"), [(1, 1.0), (2, DEADLINE_S + 1)])
def test_without_a_second_pass_or_past_its_deadline_the_first_stands(engine, passes, now):
    turn = Watched(engine, passes).run(Turn(None, [update("Good night.", finals=1)]), now=now)
    assert shown(turn) == [("Gute Nacht.", 1)]


def test_a_flood_of_finals_is_taken_a_batch_at_a_time(watched):
    texts = [f"We have {number} houses here and there now." for number in range(40)]
    turn = watched.run(Turn(None, [update(*texts, finals=40, last=True)]))
    events = turn.events
    while turn.wake_at is not None:
        turn = watched.run(Turn(turn.state, []))
        events += turn.events
    assert max(map(len, watched.batches)) == BATCH_WORDS // 8
    assert [s.index for event in events[:-1] for s in event.sentences] == list(range(40))
    assert events[-1] == Done()


def test_finals_only_translates_no_draft(watched):
    turn = watched.run(Turn(None, [update("Good night.", "I", finals=1, steadiness=FINALS_ONLY)]))
    assert (shown(turn), watched.last_texts) == ([("Gute Nacht.", 2)], ["Good night."])


def test_a_retracted_tail_is_cleared_and_counted(watched):
    turn = watched.run(Turn(None, [update("Good morning.")]))
    turn = watched.run(Turn(turn.state, [update()]))
    assert (turn.events[0].sentences, turn.histogram["erased_words"]) == ([], 2)


@pytest.mark.parametrize(
    ("sessions", "drafts_s", "is_hurried"), [(4, 0.2, True), (3, 0.2, False), (4, 0.05, False)]
)
def test_only_a_crowded_worker_does_without_the_beam(
    engine, monkeypatch, sessions, drafts_s, is_hurried
):
    searches, search = [], beam.search
    monkeypatch.setattr(beam, "search", lambda *given: searches.append(1) or search(*given))
    turns = [Turn(None, [update("Good night.", finals=1)]) for _ in range(sessions)]
    translator = Translator(engine)
    translator.process(turns, count(1.0, drafts_s).__next__)
    assert [shown(turn) for turn in turns] == [[("Gute Nacht.", 2)]] * sessions
    assert len(searches) == (0 if is_hurried else 1)
    for now, is_searched in (2.0, not is_hurried), (2.0 + STAYS_CROWDED_S, True):
        searches.clear()
        translator.process([Turn(None, [update("Good night.", finals=1)])], now.__float__)
        assert len(searches) == is_searched


@pytest.mark.parametrize(
    ("draft", "passes", "first_passes"),
    [("Good night.", 2, 0), ("Good night.", 1, 1), ("Good night", 2, 1), ("Good day.", 2, 1)],
)
def test_a_sentence_that_closes_unchanged_goes_straight_to_the_second_pass(
    engine, monkeypatch, draft, passes, first_passes
):
    watched, rows, decode = Watched(engine, passes), [], engines.decode
    turn = watched.run(Turn(None, [update(draft)]))
    monkeypatch.setattr(engines, "decode", lambda *given: rows.extend(given[2]) or decode(*given))
    turn = watched.run(Turn(turn.state, [update("Good night.", finals=1)]))
    assert (shown(turn), len(rows)) == ([("Gute Nacht.", passes)], first_passes)
