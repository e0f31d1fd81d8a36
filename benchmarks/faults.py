"""Kills, pauses and disconnects things under live talks, and checks that no word suffers.

    uv run python benchmarks/faults.py [--faults 200] [--seed 0]

Each service has two replicas. A killed or paused one stays so until captions flow again, which is
when every session's viewer has a German caption of a word that was sent after the fault.
Steadiness is 0, so that no word is held back.
"""

import argparse
import asyncio
import json
import random
import signal
import time
from collections import defaultdict
from itertools import count

import numpy as np
from cluster import SPEECH, STAGES, Cluster

from decalage.bus.leases import LEASE_MS
from decalage.client import Speaker, Viewer
from decalage.segmenter.labels import bare

WORD_S = 0.4
PATIENCE_S = 120
FAULTS = [
    *(f"{verb} {service}" for verb in ("kill", "pause") for service in ("ingest", *STAGES)),
    *("kill redis", "drop redis", "drop clients"),
]


class Talk:
    """One session's speaker and viewer. Every fourth speaks bare words, for the punctuator."""

    def __init__(self, number, urls):
        self.session, self._is_bare = f"talk-{number}", number % 4 == 0
        urls = urls[:: 1 if number % 2 else -1]
        self.speaker = Speaker(
            self.session, targets=["de"], steadiness=0, url=urls, reconnect_s=PATIENCE_S
        )
        self.viewer = Viewer(self.session, url=urls[::-1], reconnect_s=PATIENCE_S)
        self.sent, self.covered = [], 0
        self.finals = {"speaker": defaultdict(list), "viewer": defaultdict(list)}

    def word(self, position):
        """Numbers here and there tell one repeat of the speech from another."""
        word = SPEECH[position % len(SPEECH)].replace("everyone", str(position))
        return bare(word) if self._is_bare else word

    async def speak(self, stop):
        for position in count():
            await self.speaker.send(self.word(position), self.word(position + 1))
            self.sent.append(self.word(position))
            await asyncio.sleep(WORD_S)
            if stop.is_set():
                break
        await self.speaker.send(partial="")
        await self.speaker.end()

    async def read(self, role):
        final_words = 0
        async for captions in getattr(self, role).captions():
            finals = [sentence for sentence in captions.sentences if sentence.final]
            self.finals[role][captions.language] += finals
            if (role, captions.language) == ("viewer", "de"):
                self.covered = final_words + sum(s.words for s in captions.sentences)
                final_words += sum(sentence.words for sentence in finals)

    async def run(self, stop):
        async with self.speaker, self.viewer:
            await asyncio.gather(self.speak(stop), self.read("speaker"), self.read("viewer"))

    def is_intact(self, cluster):
        source, target = self.finals["viewer"]["en"], self.finals["viewer"]["de"]
        stored = cluster.get(f"/v1/sessions/{self.session}/transcript.txt?language=de").text
        return (
            [bare(word) for s in source for word in s.text.split()] == list(map(bare, self.sent))
            and [s.index for s in source] == [s.index for s in target] == list(range(len(source)))
            and self.finals["speaker"] == self.finals["viewer"]
            and stored.splitlines() == [sentence.text for sentence in target]
        )


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not await asyncio.to_thread(condition):  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def flow(talks):
    """Seconds until every talk has captioned a word that is not yet sent, even as a partial."""
    began, needed = time.monotonic(), [len(talk.sent) + 2 for talk in talks]
    await until(lambda: all(t.covered >= n for t, n in zip(talks, needed, strict=True)))
    return time.monotonic() - began


async def inflict(fault, cluster, talks, rng):
    verb, name = fault.split()
    # A service that starts while Redis is away exits, and nothing here would start it again.
    needed = {"redis": list(cluster.children), "clients": []}.get(name, [name])
    await until(lambda: all(map(cluster.is_whole, needed)))
    if fault == "drop clients":
        for client in (client for talk in talks for client in (talk.speaker, talk.viewer)):
            client._socket.transport.abort()
    elif fault == "drop redis":
        for kind in ("pubsub", "normal"):
            cluster.redis.client_kill_filter(_type=kind)
    if verb == "drop":
        return await flow(talks)
    await asyncio.sleep(rng.random() * WORD_S)
    child = rng.choice(cluster.children[name])
    child.signal(signal.SIGKILL if verb == "kill" else signal.SIGSTOP)
    if name == "redis":  # it has no replica
        child.process.wait()
        child.start()
    seconds = await flow(talks)
    if verb == "pause":
        await asyncio.sleep(LEASE_MS / 1000 + 0.5 - seconds)
        child.signal(signal.SIGCONT)
    elif name != "redis":
        child.process.wait()
        child.start()
    return seconds


async def run(cluster, arguments):
    rng, stop = random.Random(arguments.seed), asyncio.Event()
    talks = [Talk(number, cluster.urls) for number in range(arguments.sessions)]
    rounds = range(arguments.faults // len(FAULTS) + 1)
    plan = [fault for _ in rounds for fault in rng.sample(FAULTS, len(FAULTS))][: arguments.faults]
    seconds = defaultdict(list)
    async with asyncio.TaskGroup() as group:
        for talk in talks:
            group.create_task(talk.run(stop))
        await flow(talks)
        for fault in plan:
            seconds[fault].append(await inflict(fault, cluster, talks, rng))
        stop.set()
    await until(lambda: cluster.is_whole("ingest"))
    return {
        "faults": len(plan),
        "words": sum(len(talk.sent) for talk in talks),
        "intact_sessions": sum(talk.is_intact(cluster) for talk in talks),
        "seconds_until_captions": {
            fault: {"median": round(np.median(times), 2), "worst": round(max(times), 2)}
            for fault, times in sorted(seconds.items())
        },
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--sessions", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with Cluster(replicas=2) as cluster:
        print(json.dumps(asyncio.run(run(cluster, arguments))))


if __name__ == "__main__":
    main()
