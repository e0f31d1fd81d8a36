"""Replays ten hours of bare words as fast as they are taken, and reports each hour's cost.

uv run python benchmarks/long_talk.py [--hours 10]
"""

import argparse
import asyncio
import json
import time
from pathlib import Path

from cluster import Cluster

from decalage.bus import keys
from decalage.client import Speaker
from decalage.segmenter.labels import bare

WORDS = [bare(word) for word in (Path(__file__).parent / "demo_talk.txt").read_text().split()]
WORDS_AN_HOUR = 150 * 60
FLEXIBLE_WORDS = 6


def word(position):
    return WORDS[position % len(WORDS)]


def stored_kb(cluster):
    """Redis's keys by kind. Recent latency expires by the clock, so it is counted apart."""
    kinds = {keys.log("talk"): "transcript", keys.word_records("talk"): "timings"}
    sizes = dict.fromkeys(["transcript", "timings", "recent_latency", "all_else"], 0)
    for key in cluster.redis.scan_iter(count=1000):
        is_recent = ":latency:" in key and not key.endswith(":0:0")
        kind = kinds.get(key, "recent_latency" if is_recent else "all_else")
        sizes[kind] += cluster.redis.memory_usage(key, samples=0) or 0
    return {kind: size >> 10 for kind, size in sizes.items()}


async def run(cluster, hours):
    async with Speaker("talk", targets=["de"], url=cluster.url) as talk:
        captioned = 0

        async def read():
            nonlocal captioned
            async for captions in talk.captions():
                if captions.language == "de":
                    captioned += sum(s.words for s in captions.sentences if s.final)

        reading = asyncio.create_task(read())
        for hour in range(hours):
            before, began = cluster.cpu_s(), time.monotonic()
            for at in range(hour * WORDS_AN_HOUR, (hour + 1) * WORDS_AN_HOUR):
                await talk.send(word(at), " ".join(word(at + 1 + i) for i in range(FLEXIBLE_WORDS)))
            while captioned < at - 100:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            cpu_s = {name: after - before[name] for name, after in cluster.cpu_s().items()}
            report = {
                "hour": hour + 1,
                "wall_s": round(time.monotonic() - began, 1),
                "cpu_ms_a_word": {k: round(1000 * s / WORDS_AN_HOUR, 2) for k, s in cpu_s.items()},
                "resident_mb": cluster.resident_mb(),
                "stored_kb": stored_kb(cluster),
            }
            print(json.dumps(report), flush=True)
        await talk.send()
        await talk.end()
        await reading
    written = cluster.get("/v1/sessions/talk/transcript.txt").text.split()
    is_whole = list(map(bare, written)) == list(map(word, range(hours * WORDS_AN_HOUR)))
    print(json.dumps({"each_word_once_and_in_order": is_whole, "translated_words": captioned}))
    for kind in ("txt", "json", "srt"):
        response = cluster.get(f"/v1/sessions/talk/transcript.{kind}?language=de")
        print(json.dumps({"export": kind, "seconds": round(response.elapsed.total_seconds(), 2)}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=10)
    with Cluster() as cluster:
        asyncio.run(run(cluster, parser.parse_args().hours))


if __name__ == "__main__":
    main()
