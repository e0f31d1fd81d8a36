"""Runs us and CTranslate2 side by side, with the same weights, on the same work.

python benchmarks/speed.py ted-767.jsonl ted-en-de-tst2013.jsonl [--only documents]

It takes one or two hours, and needs a quiet machine.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import peer
import psutil
from cluster import Cluster
from sacrebleu import corpus_bleu

from decalage.cli import options
from decalage.cli.playing import paced
from decalage.client import Captions, Speaker
from decalage.evaluation.bleu import resegment
from decalage.evaluation.running import Captioned, run_segmenter
from decalage.evaluation.talks import read_talks
from decalage.formats.logs import read_log
from decalage.latency.histogram import erasure, percentiles
from decalage.segmenter.local import final_texts
from decalage.segmenter.method import Method
from decalage.translator.choosing import SHIPPED
from decalage.translator.core import Translator
from decalage.translator.documents import translate_lines

DECALAGE = [sys.executable, "-m", "decalage"]
SESSION_S = 45


def report(name, **fields):
    print(name, json.dumps(fields), flush=True)


def bleu(lines, talks):
    return round(corpus_bleu(lines, [[line for t in talks for line in t.references]]).score, 2)


class Clocked:
    """Adds up the CPU time of an engine's first pass."""

    def __init__(self, engine):
        self._engine, self.revise = engine, engine.revise
        self.cpu_s = 0.0

    def translate(self, jobs):
        began = time.process_time()
        translations = self._engine.translate(jobs)
        self.cpu_s += time.process_time() - began
        return translations


def documents(arguments, folder):
    talks = read_talks(arguments.talks, "en", "de")
    lines = [line for talk in talks for line in [*talk.sentences, ""]]
    router = options.translators([arguments.model], None, 1, "cpu")
    pieces = router.engines["en", "de"].vocabulary.pieces
    systems = {"decalage": (router, 1), "decalage, both passes": (router, 2)}
    systems |= {f"peer, batches of {n}": (peer.Peer(folder, batch=n), 1) for n in (32, 64)}
    for name, (engine, passes) in systems.items():
        began = time.process_time()
        output = list(filter(None, translate_lines(engine, lines, ("en", "de"), passes)))
        cpu_s = time.process_time() - began
        rate = round(sum(map(len, pieces.encode(output))) / cpu_s)
        report(name, cpu_s=round(cpu_s, 1), tokens_a_second=rate, bleu=bleu(output, talks))


def updates(arguments, folder):
    """Every update of the recording; then, for BLEU, the shortest talks word by word."""
    load = options.catalogue(Method.STREAMING, None, 1).load
    recording = [line for line in read_log(arguments.stream) if line.at >= arguments.skip]
    run = run_segmenter(recording, load, "en", ["de"])
    seconds = recording[-1].at - recording[0].at
    report("punctuation", updates=len(recording), percent=round(100 * run.cpu_s / seconds, 1))
    router = options.translators([arguments.model], None, 1, "cpu")
    systems = {"decalage": router, "peer": peer.Peer(folder)}
    systems["peer, prefix bias 0.3"] = peer.Peer(folder, prefix_bias=0.3)
    ours_s = None
    for name, engine in systems.items():
        clocked, captioned = Clocked(engine), Captioned()
        captioned.add(run.outputs, Translator(clocked))
        ours_s = ours_s or clocked.cpu_s
        report(
            name,
            first_pass_cpu_s=round(clocked.cpu_s, 1),
            times_ours=round(clocked.cpu_s / ours_s, 2),
            all_cpu_s=round(captioned.cpu_s, 1),
            erasure=erasure(captioned.histogram).per_word,
            visible_p50_ms=percentiles(captioned.histogram)["visible"].p50_ms,
        )


def drafts(arguments, folder):
    """Clean talks word by word. With no bias, the peer's last draft is its plain translation."""
    load = options.catalogue(Method.STREAMING, None, 1).load
    talks = read_talks(arguments.talks, "en", "de")
    runs = [run_segmenter(talk.word_by_word(), load, "en", ["de"]).outputs for talk in talks]
    captioned, other = Captioned(), partial(translate_lines, peer.Peer(folder))
    router, alone = options.translators([arguments.model], None, 1, "cpu"), Captioned()
    for outputs in runs:
        captioned.add(outputs, Translator(router))
    for outputs in runs[:3]:
        alone.add(outputs, Translator(router, passes=1))
    report("three clean talks, first pass alone", erasure=erasure(alone.histogram).per_word)
    outputs = {"finals": captioned.finals, "last drafts": captioned.last_drafts}
    outputs["peer"] = [other(final_texts(each), ("en", "de"), 1) for each in runs]
    for name, texts in outputs.items():
        cut = map(resegment, texts, (talk.references for talk in talks))
        report(name, bleu=bleu([line for each in cut for line in each], talks))
    visible_ms = percentiles(captioned.histogram)["visible"].p50_ms
    report("clean talks", erasure=erasure(captioned.histogram).per_word, visible_p50_ms=visible_ms)


async def speak(url, recording, number):
    """Return each final's delay after its source, or infinity if no second pass made it."""
    finals, delays = {}, []
    async with Speaker(f"talk{number}", targets=["de"], url=url) as talk:

        async def send():
            async for line in paced(recording, 1):
                await talk.send(line.final, line.partial, start=line.start, end=line.end)
            await talk.end()

        sending = asyncio.create_task(send())
        async for event in talk.events():
            for sentence in event.sentences if isinstance(event, Captions) else ():
                if sentence.final and event.language == "en":
                    finals[sentence.index] = time.monotonic()
                elif sentence.final:
                    delay = time.monotonic() - finals[sentence.index]
                    delays.append(delay if sentence.pass_ == 2 else np.inf)
        await sending
    return delays


def crowd(recording, count, worker):
    """`count` sessions at real speed, each on another stretch of the recording."""
    starts = [n * (recording[-1].at - SESSION_S) / count for n in range(count)]
    stretches = [
        [x.model_copy(update={"at": x.at - at}) for x in recording if 0 <= x.at - at < SESSION_S]
        for at in starts
    ]
    cluster = Cluster()
    if worker:
        cluster.children["translator"][0].command = worker

    async def everyone():
        return await asyncio.gather(*map(partial(speak, cluster.url), stretches, range(count)))

    with cluster:
        before, began = cluster.cpu_s(), time.monotonic()
        delays = np.concatenate(asyncio.run(everyone()))
        share = 100 / (time.monotonic() - began) / count
        first = cluster.get("/v1/latency").json()["stages"]["first_caption"]
        return {
            "first_caption_ms": [first["p50_ms"], first["p95_ms"]],
            "finals_in_time": np.mean(delays <= 3).round(3),
            "final_p95_ms": np.round(1000 * np.percentile(delays, 95, method="higher")),
            "percent_a_session": {
                name: round(share * (s - before[name]), 1) for name, s in cluster.cpu_s().items()
            },
            "resident_mb": sum(cluster.resident_mb().values()),
        }


def sessions(arguments, folder):
    recording = read_log(arguments.stream)
    workers = {"decalage": None, "peer": [sys.executable, peer.__file__, str(folder)]}
    for (name, worker), counts in zip(
        workers.items(), (arguments.ours, arguments.peer), strict=True
    ):
        for count in counts:
            found = crowd(recording, count, worker)
            holds = found["first_caption_ms"][1] < 1000 and found["finals_in_time"] >= 0.95
            report(name, sessions=count, holds=bool(holds), **found)
            if not holds:
                break


def commands(arguments, folder):
    """From the start of the process to its end, on all cores."""
    sentences = [s for talk in read_talks(arguments.talks, "en", "de") for s in talk.sentences]
    for lines in (sentences[:1], sentences):
        text = "\n".join(lines)
        for name, given in (
            ("translate - --to=de --passes=1", text),
            ("translate - --to=de", text),
            ("punctuate -", re.sub(r"[^\w\s']", "", text.lower())),
        ):
            began = time.monotonic()
            command = [*DECALAGE, *name.split()]
            subprocess.run(command, input=given, text=True, capture_output=True, check=True)
            report(name, lines=len(lines), seconds=round(time.monotonic() - began, 1))
    began = time.monotonic()
    command = [*DECALAGE, "serve", "--port=0", f"--data-dir={folder}/data"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        next(line for line in server.stderr if "ready at" in line)
        ready_s = time.monotonic() - began
        family = [psutil.Process(server.pid), *psutil.Process(server.pid).children()]
        time.sleep(2)
        for process in family:
            process.cpu_percent()
        time.sleep(10)
        report(
            "serve",
            ready_s=round(ready_s, 1),
            idle_percent=round(sum(process.cpu_percent() for process in family), 1),
            resident_mb=sum(process.memory_info().rss for process in family) >> 20,
        )
        server.terminate()


def main():
    parts = {part.__name__: part for part in (documents, updates, drafts, sessions, commands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", type=Path)
    parser.add_argument("talks", type=Path)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--model", default=str(SHIPPED))
    parser.add_argument("--skip", type=float, default=0, help="seconds of the stream, for updates")
    parser.add_argument("--ours", type=int, nargs="+", default=[1, 4, 11, 12, 24, 30, 36])
    parser.add_argument("--peer", type=int, nargs="+", default=[1, 2, 3, 4, 8, 12, 15])
    arguments = parser.parse_args()
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    report("machine", cpu=cpu and cpu[1], cores=options.ALL_CORES)
    with tempfile.TemporaryDirectory() as folder:
        peer.convert(arguments.model, Path(folder))
        for name in arguments.only or parts:
            print(f"# {name}", flush=True)
            parts[name](arguments, Path(folder))


if __name__ == "__main__":
    main()
