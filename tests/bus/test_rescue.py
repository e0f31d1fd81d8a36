"""Real inboxes and the real shell, around cores that fail on the word POISON."""

import asyncio
import multiprocessing
import os
import signal

import pytest
from pydantic import BaseModel

from decalage.bus import keys
from decalage.bus.connection import RedisClock, connect, connect_async
from decalage.bus.intake import Connection, Intake
from decalage.bus.sessions import Sessions
from decalage.bus.worker import Worker
from decalage.protocol.events import Captions, Done, Error, Sentence
from decalage.protocol.messages import End, Hypothesis
from decalage.protocol.stages import Open, Segment, Segments, Update

# These two share a partition, so one's entries stand in the other's way.
NEIGHBOURS = [name for name in map(str, range(100)) if keys.partition_of(name) == 0][:2]


class Queue(BaseModel):
    sentences: list[Sentence] = []
    is_last: bool = False


def sentence(index, text):
    return Sentence(index=index, text=text, final=True, words=1, start=0, end=0)


class Echo:
    stage, state_type, input_type = "segmenter", Queue, Update

    def __init__(self, fail):
        self._fail = fail

    def process(self, turns, clock):
        for turn in turns:
            for said in (u.message for u in turn.messages if isinstance(u.message, Hypothesis)):
                if "POISON" in said.final:
                    self._fail(said.final)
                turn.events.append(Captions(language="en", sentences=[sentence(0, said.final)]))


class OneAtATime:
    """Translates one sentence a turn, and puts the rest off."""

    stage, state_type, input_type = "translator", Queue, Segments

    def process(self, turns, clock):
        for turn in turns:
            queue = turn.state = turn.state or Queue()
            for message in turn.messages:
                queue.sentences += [segment.sentence for segment in message.segments]
                queue.is_last = message.last
            first = queue.sentences.pop(0)
            assert "POISON" not in first.text
            first.pass_ = 1
            turn.events.append(Captions(language="de", sentences=[first]))
            turn.wake_at = clock() if queue.sentences else None
            if queue.is_last and not queue.sentences:
                turn.events.append(Done())


def throw(text):
    raise ValueError(text)


def die(_):
    os.kill(os.getpid(), signal.SIGKILL)


def with_bus(url, job):
    async def main():
        redis = connect_async(url)
        try:
            return await job(Intake(redis, RedisClock(connect(url))), Sessions(redis))
        finally:
            await redis.aclose()

    return asyncio.run(main())


def store(url, entries):
    async def job(intake, _):
        connections = {session: Connection(session) for session, _ in entries}
        for connection in connections.values():
            await intake.open(connection, Open(stream="s", source="en", targets=["de"]), None)
        for session, entry in entries:
            if not isinstance(entry, Segments):
                entry = Update(arrived=0, forwarded=0, message=entry)
            await intake.store(connections[session], entry)

    with_bus(url, job)


def shown(url, session):
    def brief(event):
        if isinstance(event, Captions):
            return [(s.text, s.pass_) if s.pass_ is not None else s.text for s in event.sentences]
        return [(event.code, event.seq)] if isinstance(event, Error) else [event.type]

    page = with_bus(url, lambda _, sessions: sessions.page(session, 0))
    return [item for event in page.events for item in brief(event)]


def work_off(url, core):
    with connect(url) as redis:
        redis.delete(keys.workers(core.stage), *redis.keys(keys.lease(core.stage, "*")))
        worker = Worker(redis, core)
        worker.leases.renew(600_000)
        while redis.xlen(keys.inbox(core.stage, 0)) or redis.zcard(keys.timers(core.stage)):
            worker.work()


def deaths_until_done(url, core):
    for deaths in range(20):
        worker = multiprocessing.get_context("fork").Process(target=work_off, args=[url, core])
        worker.start()
        worker.join()
        if worker.exitcode == 0:
            return deaths
    raise AssertionError("the entry was never set aside")


def poison_one_of_two(url):
    victim, neighbour = NEIGHBOURS
    words = enumerate(["one", "private POISON", "three"])
    pairs = [((victim, word, seq), (neighbour, str(seq), seq)) for seq, word in words]
    store(url, [(s, Hypothesis(final=word, seq=seq)) for pair in pairs for s, word, seq in pair])


def check_only_the_poison_is_missing(url):
    victim, neighbour = NEIGHBOURS
    assert shown(url, victim) == ["one", ("set_aside", 1), "three"]
    assert shown(url, neighbour) == ["0", "1", "2"]
    (kept,) = with_bus(url, lambda _, sessions: sessions.set_aside(victim))
    assert "private POISON" in kept
    assert with_bus(url, lambda intake, _: intake.backlog(victim)) == 0
    assert connect(url).keys(keys.attempts("segmenter", "*")) == []


def test_an_entry_that_raises_is_set_aside_and_its_words_are_not_logged(redis_url, caplog):
    poison_one_of_two(redis_url)
    work_off(redis_url, Echo(throw))
    check_only_the_poison_is_missing(redis_url)
    assert "ValueError" in caplog.text and "private" not in caplog.text


def test_an_entry_that_kills_its_worker_is_set_aside(redis_url):
    poison_one_of_two(redis_url)
    assert deaths_until_done(redis_url, Echo(die)) == 5
    check_only_the_poison_is_missing(redis_url)


def test_a_failure_that_passes_costs_nothing(redis_url):
    failures = ["once"]
    poison_one_of_two(redis_url)
    work_off(redis_url, Echo(lambda _: failures and throw(failures.pop())))
    assert shown(redis_url, NEIGHBOURS[0]) == ["one", "private POISON", "three"]


@pytest.mark.parametrize(
    ("entries", "passes"),
    [
        ([["POISON"], ["b"], ["c"]], [0, 1, 1]),
        ([["a", "POISON", "c"]], [1, 0, 0]),
        ([["a"], ["b"], ["POISON"]], [1, 1, 0]),
    ],
)
def test_each_sentence_gets_one_final_whatever_the_translator_fails_on(redis_url, entries, passes):
    session, texts = NEIGHBOURS[0], [text for entry in entries for text in entry]

    def segments(entry):
        made = [sentence(texts.index(text), text) for text in entry]
        parts = [Segment(sentence=s, targets=["de"], position=s.index, times=[]) for s in made]
        return Segments(source="en", segments=parts, last=entry is entries[-1])

    store(redis_url, [(session, segments(entry)) for entry in entries])
    work_off(redis_url, OneAtATime())
    events = shown(redis_url, session)
    events.remove(("set_aside", None))
    assert events == [*zip(texts, passes, strict=True), "done"]


def test_a_session_whose_checkpoint_is_unreadable_can_still_end(redis_url):
    session = NEIGHBOURS[0]
    store(redis_url, [(session, End())])
    with connect(redis_url) as redis:
        redis.set(keys.checkpoint(session, "segmenter"), "[")
        work_off(redis_url, Echo(throw))
        ((_, forwarded),) = redis.xrange(keys.inbox("translator", 0))
    assert Segments.model_validate_json(forwarded[session]).last
