"""Times the HTTP routes and both Python clients on small and large inputs.

uv run python benchmarks/interfaces.py
"""

import asyncio
import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
from cluster import SPEECH, Cluster

from decalage import client
from decalage.client import sync
from decalage.segmenter.labels import bare

TALK = (Path(__file__).parent / "demo_talk.txt").read_text().split()
LARGE_WORDS = 3000


def text_of(words):
    """Each sentence gets a number, so that no two are the same."""
    numbers = count(1)
    return " ".join(
        f"{word[:-1]} in {next(numbers)}." if word.endswith(".") else word
        for word in islice(cycle(TALK), words)
    )


def report(name, job, repeats=1):
    seconds = []
    for _ in range(repeats):
        began = time.monotonic()
        job()
        seconds.append(time.monotonic() - began)
    print(json.dumps({name: f"{1000 * np.median(seconds):.1f} ms"}), flush=True)


def speak(url, messages, session=None):
    with sync.Speaker(session or uuid.uuid4().hex, url=url) as talk:
        for word in islice(cycle(SPEECH), messages):
            talk.send(word)
        talk.end()
        list(talk.captions())


async def speak_async(url, messages):
    async with client.Speaker(uuid.uuid4().hex, url=url) as talk:
        for word in islice(cycle(SPEECH), messages):
            await talk.send(word)
        await talk.end()
        async for _ in talk.captions():
            pass


def live_latency(cluster, meanwhile):
    """A live talk's `first_caption` while `meanwhile` runs."""
    session = uuid.uuid4().hex
    with (
        sync.Speaker(session, targets=["de"], url=cluster.url) as talk,
        ThreadPoolExecutor() as pool,
    ):
        began, job, words = time.monotonic(), pool.submit(meanwhile), cycle(SPEECH)
        while not job.done():
            talk.send(next(words))
            time.sleep(0.2)
        job.result()
        seconds = round(time.monotonic() - began, 1)
        talk.end()
        list(talk.captions())
    found = cluster.get(f"/v1/latency?session={session}").json()["stages"]["first_caption"]
    return {"p50_ms": found["p50_ms"], "p95_ms": found["p95_ms"], "lasted_s": seconds}


def without_finals(cluster):
    """What an update costs the server as the partial of a recogniser with no finals grows."""
    words, costs = list(map(bare, text_of(9100).split())), {}
    with sync.Speaker(uuid.uuid4().hex, targets=["de"], url=cluster.url) as talk:
        for length in (300, 3000, 9000):
            talk.send(partial=" ".join(words[:length]))
            while not is_idle(cluster):
                pass
            before = sum(cluster.cpu_s().values())
            for extra in range(1, 31):
                talk.send(partial=" ".join(words[: length + extra]))
                time.sleep(0.3)
            costs[length] = round(1000 * (sum(cluster.cpu_s().values()) - before) / 30)
        talk.end()
    return costs


def is_idle(cluster):
    before = sum(cluster.cpu_s().values())
    time.sleep(1)
    return sum(cluster.cpu_s().values()) - before < 0.1


def measure(cluster):
    def call(method, path, **body):
        return cluster.http.request(method, cluster.url + path, json=body).raise_for_status()

    def translate(words):
        return call("POST", "/v1/translate", text=text_of(words), target="de")

    def punctuate(words):
        return call("POST", "/v1/punctuate", text=" ".join(map(bare, text_of(words).split())))

    for words, repeats in ((10, 15), (LARGE_WORDS, 1)):
        report(f"POST /v1/translate, {words} words", partial(translate, words), repeats)
        report(f"POST /v1/punctuate, {words} words", partial(punctuate, words), repeats)
        report(f"sync client, {words} messages", partial(speak, cluster.url, words), repeats)
        job = partial(speak_async, cluster.url, words)
        report(f"async client, {words} messages", lambda job=job: asyncio.run(job()), repeats)
        speak(cluster.url, words, session := f"of-{words}")
        for kind in ("txt", "srt"):
            job = partial(cluster.get, f"/v1/sessions/{session}/transcript.{kind}")
            report(f"transcript.{kind}, {words} words", job, 5)
        job = partial(call, "PUT", f"/v1/sessions/{session}/sentences/0", hidden=True)
        report(f"hiding the first sentence, {words} words", job, 5)
    for path in ("/v1/sessions", "/v1/status", "/metrics"):
        report(f"GET {path}", partial(cluster.get, path), 5)

    def replay():
        with sync.Speaker(uuid.uuid4().hex, targets=["de"], url=cluster.url) as talk:
            for word in text_of(LARGE_WORDS).split():
                talk.send(bare(word))
            talk.end()
            list(talk.captions())

    for name, meanwhile in {
        "nothing": partial(time.sleep, 8),
        "a large translation": partial(translate, LARGE_WORDS),
        "a large punctuation": partial(punctuate, LARGE_WORDS),
        "a sender at full speed": replay,
    }.items():
        print(json.dumps({f"live beside {name}": live_latency(cluster, meanwhile)}), flush=True)


if __name__ == "__main__":
    with Cluster() as running:
        measure(running)
        print(json.dumps({"no finals, CPU ms an update by words": without_finals(running)}))
