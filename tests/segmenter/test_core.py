from concurrent.futures import Future

import pytest

from decalage.protocol.messages import Configure, End, Hypothesis, TimedWord
from decalage.protocol.stages import Open, Turn, Update
from decalage.segmenter.core import TURN_WORDS, Segmenter
from decalage.segmenter.local import LocalSession, final_texts
from decalage.segmenter.sentences import MAX_SENTENCE_WORDS
from harness import WORDS, plain


class Conversation:
    def __init__(self, load, source="en", targets=()):
        self.session = LocalSession(load, source, targets)
        self.outputs = []
        self.now = 0.0

    def send(self, message, after_s=0.3):
        self.now += after_s
        self.outputs += self.session.send(message, self.now)
        return self

    def say(self, final="", partial="", after_s=0.3, **fields):
        return self.send(Hypothesis(final=final, partial=partial, **fields), after_s)

    def end(self):
        return self.send(End()).finals

    @property
    def finals(self):
        return final_texts(self.outputs)

    @property
    def segments(self):
        return [s for _, output in self.outputs for s in output.segments if s.sentence.final]

    @property
    def tail(self):
        return [s.sentence.text for s in self.outputs[-1][1].segments if not s.sentence.final]


@pytest.fixture
def talk(catalogue):
    return Conversation(catalogue.load)


def test_words_fed_one_by_one_get_marks_and_case(talk):
    for word in WORDS:
        talk.say(word)
    assert talk.finals[:2] == [
        "Good morning, everyone.",
        "My name is Anna, and I work in a library.",
    ]
    assert talk.finals[2].endswith("?")
    assert plain(talk.end()) == WORDS


def test_a_final_is_not_a_sentence_end_and_the_newest_word_has_no_mark(talk):
    talk.say("thank you very much")
    assert (talk.finals, talk.tail) == ([], ["Thank you very much"])
    assert talk.say("for coming", after_s=1.5).end() == ["Thank you very much for coming."]


def test_a_resend_is_punctuated_again_and_what_is_committed_stays(talk):
    talk.say("it was a good day", "we went to the beach and swam in the sea")
    assert talk.finals == ["It was a good day."]
    talk.say("", "do you want to know why")
    assert talk.end() == ["It was a good day.", "Do you want to know why?"]


def test_a_resend_that_changes_nothing_calls_no_model(catalogue, monkeypatch):
    talk = Conversation(catalogue.load).say("so we went", "to the old town")
    sent = len(talk.outputs)
    monkeypatch.setattr(catalogue.load("en"), "score", None)
    talk.say("", "to the old town").say("to the", "old town")
    assert len(talk.outputs) == sent


def test_silence_closes_a_sentence_and_the_talk_goes_on(talk):
    talk.say("how are you today").say(after_s=3).say(after_s=3)
    assert talk.finals == ["How are you today?"]
    assert talk.say("the train was late").end()[1:] == ["The train was late."]


def test_silence_closes_nothing_while_a_word_is_flexible(talk):
    talk.say("we looked at", "the curb").say("", "the curb", after_s=20)
    assert talk.finals == []
    assert talk.say("the curve").end() == ["We looked at the curve."]


def test_a_long_pause_in_the_audio_closes_a_sentence(talk):
    talk.say("we went to the", start=1.0, end=2.0).say("old town", start=9.0, end=10.0).end()
    spans = [(s.sentence.words, s.sentence.start, s.sentence.end) for s in talk.segments]
    assert spans == [(4, 1.0, 2.0), (2, 9.0, 10.0)]


def test_a_change_of_speaker_closes_a_sentence(talk):
    talk.say("i think that", speaker="A").say("the").say("you are wrong", speaker="B").end()
    assert [(s.sentence.words, s.sentence.speaker) for s in talk.segments] == [(4, "A"), (3, "B")]


def test_no_sentence_outgrows_the_cap(talk):
    talk.say("of the " * 150).end()
    lengths = [segment.sentence.words for segment in talk.segments]
    assert sum(lengths) == 300
    assert max(lengths) <= MAX_SENTENCE_WORDS


def test_a_new_stream_keeps_the_old_partial_and_offsets_its_times(talk):
    talk.say(partial=[TimedWord(word="hello", start=50.0, end=51.0)])
    talk.send(Open(stream="again", source="en", targets=[]))
    talk.say([TimedWord(word="goodbye", start=0.0, end=1.0)], after_s=9.7)
    assert talk.end() == ["Hello.", "Goodbye."]
    assert (talk.segments[1].sentence.start, talk.segments[1].sentence.end) == (60.0, 61.0)


@pytest.mark.parametrize(
    ("later", "added"),
    [
        ("they look at the curb", ""),
        ("they look at the curve and say", "and say"),
        ("they all look at the curb and say", "and say"),
        ("they look the curb and say", "and say"),
        ("they look at the fence", "fence"),
        ("something else was said at last", "something else was said at last"),
    ],
)
def test_words_that_the_server_made_final_do_not_come_twice(talk, later, added):
    talk.say(partial="they look at the curb").say(partial=later, after_s=31)
    assert plain(talk.say(later).end()) == f"they look at the curb {added}".split()


def test_a_new_partial_that_never_became_final_is_forced_in_its_turn(talk):
    talk.say(partial="one thing was said").say(partial="then another came up", after_s=31)
    talk.say(partial="then another came up too", after_s=31)
    assert " ".join(plain(talk.end())) == "one thing was said then another came up too"


def test_targets_change_from_the_next_sentence(catalogue):
    talk = Conversation(catalogue.load, targets=["de"]).say("thank you")
    talk.send(Configure(targets=["fr"])).say("very much").say("good night", after_s=9).end()
    assert [segment.targets for segment in talk.segments] == [["de"], ["fr"]]


def test_a_word_is_timed_from_when_its_position_first_arrived(talk):
    talk.say(partial="the curb", after_s=1).say(partial="the", after_s=1)
    talk.say("the curve rose", after_s=1).end()
    times = talk.segments[0].times
    assert [(t.word, t.spans["ingest"].entered) for t in times] == [
        ("the", 1.0),
        ("curve", 1.0),
        ("rose", 3.0),
    ]


def test_written_input_is_kept_and_only_split_with_no_model():
    talk = Conversation(None, "es")
    talk.say(partial="Hola a.").say(partial="Hola a todos.")
    assert talk.tail == ["Hola a todos"]
    assert talk.say("Hola a todos. ¿Qué tal? muy bien; gracias").end() == [
        "Hola a todos.",
        "¿Qué tal? muy bien; gracias",
    ]


def test_written_finals_may_follow_bare_partials(talk):
    talk.say(partial="well i think so").say("Well I think so!", "and then we")
    assert talk.finals == ["Well I think so!"]


def opened(*messages):
    every = [Open(stream="", source="fr", targets=[]), *messages]
    return Turn(None, [Update(arrived=0, forwarded=0, message=message) for message in every])


def test_words_wait_for_a_punctuator_that_is_loading(catalogue):
    load = Future()
    core, turn = Segmenter(lambda _: load), opened(Hypothesis(final="thank you"), End())
    core.process([turn], lambda: 0.0)
    assert not turn.forward.last and turn.wake_at is not None
    load.set_result(catalogue.load("en"))
    turn = Turn(turn.state, [])
    core.process([turn], lambda: 1.0)
    assert turn.forward.last and final_texts([(0, turn.forward)]) == ["Thank you."]


def test_words_pass_unmarked_if_the_punctuator_fails_to_load():
    load = Future()
    load.set_exception(OSError("offline"))
    turn = opened(Hypothesis(final="merci bien"), End())
    Segmenter(lambda _: load).process([turn], lambda: 0.0)
    assert turn.events[0].code == "model_unavailable"
    assert final_texts([(0, turn.forward)]) == ["merci bien"]


def test_a_huge_hypothesis_takes_several_turns_and_loses_nothing(catalogue):
    core, words = Segmenter(catalogue.request), WORDS * 20
    catalogue.load("en")
    messages = [Open(stream="a", source="en", targets=[]), Hypothesis(final=" ".join(words)), End()]
    turn = Turn(None, [Update(arrived=0, forwarded=0, message=message) for message in messages])
    turns = []
    while turn.state or turn.messages:
        core.process([turn], lambda: 0.0)
        turns.append([s.sentence.text for s in turn.forward.segments if s.sentence.final])
        assert turn.forward.last == (turn.wake_at is None)
        turn = Turn(turn.state, [])
    assert max(len(plain(texts)) for texts in turns) <= TURN_WORDS < len(words)
    assert plain([text for texts in turns for text in texts]) == words
