"""Runs `decalage replay` against a fresh `decalage serve`, and checks it by a clock of its own.

    uv run python benchmarks/live.py ted-767.jsonl --to de [--speed 0]

The replay goes through a relay in this script, which notes when each frame passes. That is the
client's clock: it owes nothing to the server's timings.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field

import httpx
import numpy as np
import psutil
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve

from decalage.protocol.words import split_words
from decalage.segmenter.labels import bare

DECALAGE = [sys.executable, "-m", "decalage"]
EDGE_S = 300


def words_of(part):
    return split_words(part if isinstance(part, str) else " ".join(w["word"] for w in part))


@dataclass
class Relay:
    server: str
    target: str
    final_words: list = field(default_factory=list)
    sent: list = field(default_factory=list)
    captioned: list = field(default_factory=list)
    finalised: list = field(default_factory=list)
    """These three hold a time for each position."""

    def note_hypothesis(self, message, now):
        self.final_words += words_of(message.get("final", ""))
        count = len(self.final_words) + len(words_of(message.get("partial", "")))
        self.sent += [now] * (count - len(self.sent))

    def note_event(self, event, now):
        if event.get("language") == self.target:
            covered = len(self.finalised) + sum(s["words"] for s in event["sentences"])
            self.captioned += [now] * (covered - len(self.captioned))
            self.finalised += [now] * sum(s["words"] for s in event["sentences"] if s["final"])

    async def handle(self, client):
        async def pump(source, sink, note):
            async for frame in source:
                note(json.loads(frame), time.monotonic())
                await sink.send(frame)

        async with connect(self.server.replace("http", "ws") + client.request.path) as server:
            await asyncio.gather(
                pump(client, server, self.note_hypothesis), pump(server, client, self.note_event)
            )

    async def replay(self, file, speed):
        async with serve(self.handle, "127.0.0.1", 0) as relay:
            url = f"ws://127.0.0.1:{relay.sockets[0].getsockname()[1]}"
            flags = [f"--to={self.target}", f"--speed={speed}", "--session=talk", f"--url={url}"]
            flags.append("--steadiness=0")  # a client cannot time a word that is held back
            command = [*DECALAGE, "replay", file, *flags]
            process = await asyncio.create_subprocess_exec(*command, stdout=subprocess.DEVNULL)
            assert await process.wait() == 0

    def lags(self, times):
        sent = np.array(self.sent[: len(times)])
        lag_ms = 1000 * (np.array(times) - sent)
        edges = {"first": sent < sent[0] + EDGE_S, "last": sent > sent[-1] - EDGE_S}
        return {
            **{f"p{q}_ms": round(np.percentile(lag_ms, q), 1) for q in (50, 95, 99)},
            **{f"p50_{k}_5_min_ms": round(np.median(lag_ms[v]), 1) for k, v in edges.items()},
        }


def cpu_s(process):
    return sum(process.cpu_times()[:2])


def measure(server, url, arguments):
    services = {
        child.cmdline()[3] if "python" in child.name() else "redis": child
        for child in psutil.Process(server.pid).children()
    }
    before, began = {name: cpu_s(p) for name, p in services.items()}, time.monotonic()
    relay = Relay(url, arguments.to)
    asyncio.run(relay.replay(arguments.file, arguments.speed))
    wall_s = time.monotonic() - began

    source, target = (
        httpx.get(f"{url}/v1/sessions/talk/transcript.json{query}").json()["sentences"]
        for query in ("", f"?language={arguments.to}")
    )
    written = [bare(word) for sentence in source for word in split_words(sentence["text"])]
    return {
        "wall_s": round(wall_s, 1),
        "final_words": len(relay.final_words),
        "each_once_and_in_order": written == [bare(word) for word in relay.final_words],
        "sentences": len(source),
        "each_translated": [s["index"] for s in target] == list(range(len(source))),
        "left_as_source": sum(sentence["pass"] == 0 for sentence in target),
        "client_first_caption": relay.lags(relay.captioned),
        "client_final_caption": relay.lags(relay.finalised),
        "percent_of_a_core": {
            name: round(100 * (cpu_s(p) - before[name]) / wall_s, 1) for name, p in services.items()
        },
        "resident_mb": {name: p.memory_info().rss >> 20 for name, p in services.items()},
        **httpx.get(f"{url}/v1/latency").json()["stages"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--to", default="de")
    parser.add_argument("--speed", default="1")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        command = [*DECALAGE, "serve", "--port=0", f"--data-dir={folder}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(line.split()[-1] for line in server.stderr if "ready at" in line)
                print("start_s", round(time.monotonic() - began, 1))
                for name, value in measure(server, url, arguments).items():
                    print(name, json.dumps(value))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
