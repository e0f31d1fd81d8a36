"""Checks a GPU against the CPU, and times its first pass against batched transformers `generate`.

python benchmarks/gpu.py ted-en-de-tst2013.jsonl

Each session speaks other sentences, a word an update. A round gives every session one update, as
one batch. The time includes tokenising, the checks and detokenising, and no Redis or sockets.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import torch
from sacrebleu import corpus_bleu
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from decalage.evaluation.documents import Sight, translated
from decalage.models.devices import runtime_for
from decalage.segmenter.catalogue import ASSETS
from decalage.segmenter.labels import bare
from decalage.segmenter.tagger import TrainedTagger
from decalage.training.parallel import read_documents
from decalage.translator.folder import Manifest
from decalage.translator.jobs import Job
from decalage.translator.loading import open_engine

LANGUAGES = ("en", "de")


def report(**fields):
    print(json.dumps(fields), flush=True)


def parity(model, punctuator, runtime, talks):
    sources, references = ([[pair[side] for pair in talk] for talk in talks] for side in (0, 1))
    flat = [line for talk in references for line in talk]
    engines = open_engine(model, 4), open_engine(model, 1, runtime)
    for passes in (1, 2):
        cpu, gpu = (
            [
                line
                for talk in translated(e, sources, LANGUAGES, passes, Sight.LIVE)
                for line in talk
            ]
            for e in engines
        )
        bleu = [round(corpus_bleu(lines, [flat]).score, 2) for lines in (cpu, gpu)]
        same = np.mean([a == b for a, b in zip(cpu, gpu, strict=True)]).round(3)
        report(check=f"pass {passes}", sentences=len(cpu), same=same, cpu_and_gpu_bleu=bleu)
    words = [bare(word) for line in sources[0] for word in line.split()]
    cpu, gpu = (
        np.argmax([s.marks for at in range(0, len(words), 30) for s in tag(words[at : at + 30])], 1)
        for tag in (TrainedTagger(punctuator, 4, where).tag for where in ("cpu", runtime))
    )
    report(check="punctuator", words=len(words), same=(cpu == gpu).mean().round(4))


def rounds(sentences, sessions, count):
    """For each round, every session's text so far and whether its sentence is still open."""
    streams = []
    for session in range(sessions):
        own = (sentences[(session + n * sessions) % len(sentences)].split() for n in range(count))
        updates = [(" ".join(w[: n + 1]), n + 1 < len(w)) for w in own for n in range(len(w))]
        streams.append(updates[session % 16 :][:count])
    return list(zip(*streams, strict=False))


def ours(engine):
    drafts = {}

    def translate(updates):
        jobs = [
            Job(text, *LANGUAGES, drafts.get(at, ()), is_open=is_open)
            for at, (text, is_open) in enumerate(updates)
        ]
        for at, (job, each) in enumerate(zip(jobs, engine.translate(jobs), strict=True)):
            drafts[at] = each.tokens if job.is_open else ()

    return translate


def generate(base):
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for every shape
    tokenizer = AutoTokenizer.from_pretrained(base)
    model = AutoModelForSeq2SeqLM.from_pretrained(base, dtype=torch.bfloat16).cuda()

    def translate(updates):
        texts = [f"translate English to German: {text}" for text, _ in updates]
        batch = tokenizer(texts, padding=True, return_tensors="pt").to("cuda")
        limit = 2 * batch.input_ids.shape[1] + 8
        tokenizer.batch_decode(model.generate(**batch, max_new_tokens=limit, num_beams=1))

    return translate


def timed(name, translate, sentences, sessions, count, warming):
    seconds = []
    for updates in rounds(sentences, sessions, count + warming):
        began = time.perf_counter()
        translate(updates)
        seconds.append(time.perf_counter() - began)
    seconds = seconds[warming:]
    report(
        system=name,
        sessions=sessions,
        updates_a_second=round(sessions * len(seconds) / sum(seconds)),
        p50_ms=round(1000 * np.median(seconds)),
        p95_ms=round(1000 * np.percentile(seconds, 95)),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", default=str(ASSETS / "translator-en"))
    parser.add_argument("--punctuator", type=Path, default=ASSETS / "punctuator-en")
    parser.add_argument("--only", choices=["parity", "speed"])
    arguments = parser.parse_args()
    runtime, talks = runtime_for("cuda"), read_documents([arguments.file], *LANGUAGES)
    report(gpu=torch.cuda.get_device_name(), runtime=runtime)
    if arguments.only != "speed":
        parity(arguments.model, arguments.punctuator, runtime, talks[:4])
    if arguments.only != "parity":
        sentences = [source for talk in talks for source, _ in talk]
        engine = open_engine(arguments.model, 1, runtime)
        for sessions in (1, 16, 32, 64, 128, 256):
            timed("decalage", ours(engine), sentences, sessions, 60, 20)
        manifest = Manifest.find(arguments.model)
        peer = generate(manifest.base if manifest else arguments.model)
        for sessions in (1, 32, 256):
            timed("generate", peer, sentences, sessions, 10, 2)


if __name__ == "__main__":
    main()
