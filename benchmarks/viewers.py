"""Times each word from a speaker to every viewer, with one viewer and then with a crowd.

    uv run python benchmarks/viewers.py [--viewers 500]

Each viewer reads both the source and German. All of them run in this one process, so the time
that they take to read is in the figures too. Steadiness is 0, so that no word is held back.
"""

import argparse
import asyncio
import gc
import json
import time
from contextlib import AsyncExitStack
from functools import cache

import numpy as np
import uvloop
from cluster import SPEECH, Cluster
from websockets.asyncio.client import connect

from decalage.client import Speaker

WORD_S = 0.4


async def listen(socket):
    return [(time.monotonic(), frame) async for frame in socket]


@cache
def german_words(frame):
    """How many source words a frame's German finals cover, and how many all its sentences do."""
    event = json.loads(frame)
    sentences = event["sentences"] if event.get("language") == "de" else []
    return sum(s["words"] for s in sentences if s["final"]), sum(s["words"] for s in sentences)


def captioned_at(frames):
    times, final_words = [], 0
    for at, frame in frames:
        finals, shown = german_words(frame)
        times += [at] * (final_words + shown - len(times))
        final_words += finals
    return np.array(times)


async def measure(cluster, viewers, words):
    session, sent = f"seen-by-{viewers}", []
    address = f"{cluster.url.replace('http', 'ws')}/v1/sessions/{session}/captions"
    async with AsyncExitStack() as stack:
        sockets = [
            await stack.enter_async_context(connect(address, proxy=None)) for _ in range(viewers)
        ]
        listening = asyncio.gather(*map(listen, sockets))
        talk = await stack.enter_async_context(
            Speaker(session, targets=["de"], steadiness=0, url=cluster.url)
        )
        before = cluster.cpu_s()["ingest"]
        for position in range(words):
            sent.append(time.monotonic())
            await talk.send(SPEECH[position % len(SPEECH)])
            await asyncio.sleep(WORD_S)
        await talk.end()
        resident_mb = cluster.resident_mb()["ingest"]
        lags_ms = [1000 * (captioned_at(frames) - sent) for frames in await listening]
    return {
        "viewers": viewers,
        **{f"p{q}_ms": round(np.percentile(lags_ms, q), 1) for q in (50, 95, 99)},
        "ingest_percent_of_a_core": round(
            100 * (cluster.cpu_s()["ingest"] - before) / (words * WORD_S), 1
        ),
        "ingest_mb": resident_mb,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--viewers", type=int, default=500)
    parser.add_argument("--words", type=int, default=100)
    arguments = parser.parse_args()
    gc.disable()  # the collector's pauses here would count against the server
    with Cluster() as cluster:
        for viewers in (1, arguments.viewers):
            print(json.dumps(uvloop.run(measure(cluster, viewers, arguments.words))), flush=True)


if __name__ == "__main__":
    main()
