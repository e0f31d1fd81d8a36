import asyncio

import pytest
from pydantic import BaseModel

from decalage.bus import keys
from decalage.bus.connection import connect, connect_async
from decalage.bus.entries import BATCH_ENTRIES
from decalage.bus.leases import Leases
from decalage.bus.sessions import Sessions
from decalage.bus.worker import Worker
from decalage.errors import UserError
from decalage.protocol.events import Captions, Sentence


class Number(BaseModel):
    value: int = 0


class Adder:
    """Publishes each number as a final sentence, and keeps their sum."""

    stage = "segmenter"
    state_type = input_type = Number

    def __init__(self):
        self.turns = []
        self.meanwhile = lambda: None
        self.wake_at = None

    def process(self, turns, clock):
        self.meanwhile()
        self.turns += turns
        for turn in turns:
            values = [message.value for message in turn.messages]
            turn.state = Number(value=(turn.state or Number()).value + sum(values))
            turn.wake_at = self.wake_at
            sentences = [
                Sentence(index=value, text="", final=True, words=1, start=0, end=0)
                for value in values
            ]
            turn.events.append(Captions(language="en", sentences=sentences))


INBOX = keys.inbox("segmenter", keys.partition_of("talk"))


@pytest.fixture
def redis(redis_url):
    with connect(redis_url) as connection:
        yield connection


def queue(redis, values):
    for value in values:
        redis.xadd(INBOX, {"talk": Number(value=value).model_dump_json()})


def published(url):
    async def read():
        sessions = Sessions(connect_async(url))
        page = await sessions.page("talk", 0)
        await sessions.redis.aclose()
        return [sentence.index for event in page.events for sentence in event.sentences]

    return asyncio.run(read())


def owner(redis, core):
    worker = Worker(redis, core)
    worker.leases.renew(600_000)
    return worker


def expire_leases(redis):
    redis.delete(keys.workers("segmenter"), *redis.keys(keys.lease("segmenter", "*")))


def test_waiting_updates_are_merged_and_then_removed(redis, redis_url):
    core = Adder()
    queue(redis, range(BATCH_ENTRIES + 10))
    worker = owner(redis, core)
    assert worker.work() and worker.work()
    assert [(len(t.messages), t.caught_up) for t in core.turns] == [
        (BATCH_ENTRIES, False),
        (10, True),
    ]
    assert published(redis_url) == list(range(BATCH_ENTRIES + 10))
    assert redis.xlen(INBOX) == 0


def test_a_worker_that_loses_its_lease_mid_batch_writes_nothing(redis, redis_url):
    stale, fresh = Adder(), Adder()

    def take_over():
        expire_leases(redis)
        assert owner(redis, fresh).work()

    stale.meanwhile = take_over
    queue(redis, [1, 2, 3])
    assert not owner(redis, stale).work()
    assert published(redis_url) == [1, 2, 3]


def test_a_lease_taken_again_is_a_new_fence(redis, redis_url):
    core = Adder()
    worker = owner(redis, core)
    core.meanwhile = lambda: (expire_leases(redis), worker.leases.renew())
    queue(redis, [1])
    assert not worker.work()
    assert (published(redis_url), redis.xlen(INBOX)) == ([], 1)


def test_a_successor_has_the_checkpoint_and_the_timer(redis):
    first, second = Adder(), Adder()
    first.wake_at = 1.0
    queue(redis, [20, 22])
    owner(redis, first).work()
    expire_leases(redis)
    owner(redis, second).work()
    assert [(turn.state.value, turn.messages) for turn in second.turns] == [(42, [])]


def test_workers_share_the_partitions_and_hand_them_back(redis):
    one, two = Leases(redis, "translator"), Leases(redis, "translator")
    for leases in (one, two, one, two):
        leases.renew(600_000)
    assert len(one.held) == len(two.held) == keys.PARTITIONS / 2
    assert one.held.keys().isdisjoint(two.held)
    one.renew(0)
    two.renew()
    assert len(two.held) == keys.PARTITIONS


@pytest.mark.parametrize("count", [3, 5, 7, 16])
def test_a_worker_that_joins_gets_its_share(redis, count):
    workers = []
    for _ in range(count):
        workers.append(Leases(redis, "translator"))
        for leases in workers * 3:
            leases.renew(600_000)
    shares = [len(leases.held) for leases in workers]
    assert sum(shares) == keys.PARTITIONS and max(shares) - min(shares) <= 1


def test_a_newer_format_is_refused(redis, redis_url):
    redis.set(keys.FORMAT_KEY, "2")
    with pytest.raises(UserError, match="format '2'"):
        connect(redis_url)
