"""The peer: CTranslate2 in int8 with our own first-pass weights, behind our engine's interface.

Run as `python benchmarks/peer.py FOLDER`, it is a translator worker for DECALAGE_REDIS.
"""

import os
import sys
import threading
from itertools import zip_longest
from pathlib import Path

import ctranslate2

from decalage.bus.connection import connect
from decalage.bus.worker import Worker, announce_pairs
from decalage.translator.core import Translator
from decalage.translator.jobs import Job, Translation
from decalage.translator.pieces import open_pieces
from decalage.translator.spec import SPEC, Spec
from decalage.translator.text import Vocabulary


def convert(model, folder):
    """Put the merged weights of a T5 translator back under transformers' names, and convert."""
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    from decalage.translator.model import load

    ours = load(model)
    theirs = AutoModelForSeq2SeqLM.from_pretrained(ours.base)

    def copy(linear, *parts):
        for part, weight in zip(parts, linear.weight.chunk(len(parts)), strict=True):
            part.weight.copy_(weight)

    with torch.no_grad():
        for side, stack in ((ours.encoder, theirs.encoder), (ours.first, theirs.decoder)):
            for block, other in zip(side.blocks, stack.block, strict=True):
                own, feed = other.layer[0].SelfAttention, other.layer[-1].DenseReluDense
                copy(block.own.into, own.q, own.k, own.v)
                copy(block.own.out, own.o)
                copy(block.feed.into, feed.wi)
                copy(block.feed.out, feed.wo)
        for block, memory, other in zip(
            ours.first.blocks, ours.encoder.memory, theirs.decoder.block, strict=True
        ):
            cross = other.layer[1].EncDecAttention
            copy(block.cross.into, cross.q)
            copy(block.cross.out, cross.o)
            copy(memory, cross.k, cross.v)
    theirs.save_pretrained(folder)
    AutoTokenizer.from_pretrained(ours.base).save_pretrained(folder)
    converter = ctranslate2.converters.TransformersConverter(str(folder))
    converter.convert(str(folder / "int8"), quantization="int8")
    (folder / SPEC).write_text(ours.spec.model_dump_json())


class Peer:
    """Translates each changed sentence afresh. Its second pass is one more greedy translation."""

    def __init__(self, folder, threads=1, batch=48, prefix_bias=0.0):
        self._model = ctranslate2.Translator(
            str(folder / "int8"), compute_type="int8", inter_threads=threads, intra_threads=1
        )
        spec = Spec.model_validate_json((folder / SPEC).read_bytes())
        self._vocabulary = Vocabulary(open_pieces(str(folder)), spec)
        self._names = self._vocabulary.pieces._tokenizer
        self._batch, self._prefix_bias = batch, prefix_bias
        self.pairs = {source: list(targets) for source, targets in spec.prefixes.items()}

    def _tokens(self, ids):
        return [self._names.id_to_token(number) for number in ids]

    def translate(self, jobs):
        known = [j.known if j.known and j.known.source_text == j.text else None for j in jobs]
        fresh = iter(self._translate([j for j, k in zip(jobs, known, strict=True) if not k]))
        return [Translation(**dict(each)) if each else next(fresh) for each in known]

    def _translate(self, jobs):
        read = self._vocabulary.read
        sources = [read(j.text, (j.source, j.target), j.terms, is_open=j.is_open) for j in jobs]
        rows = [self._tokens(part) for source in sources for part in source.parts]
        settings = {"beam_size": 1}
        if self._prefix_bias:  # it has this only in beam search
            shown = self._vocabulary.pieces.encode([job.shown for job in jobs])
            prefixes = [
                self._tokens(ids) if len(source.parts) == 1 else []
                for ids, source in zip(shown, sources, strict=True)
                for _ in source.parts
            ]
            if any(prefixes):
                settings = {"beam_size": 2, "prefix_bias_beta": self._prefix_bias}
                settings["target_prefix"] = prefixes
        limit = 2 * max(map(len, rows), default=0) + 8
        results = iter(
            self._model.translate_batch(
                rows, max_batch_size=self._batch, max_decoding_length=limit, **settings
            )
        )
        translations = []
        for job, source in zip(jobs, sources, strict=True):
            outputs = [
                list(map(self._names.token_to_id, next(results).hypotheses[0]))
                for _ in source.parts
            ]
            text = self._vocabulary.write(outputs, source)[0] or job.text
            translations.append(
                Translation(source_text=job.text, text=text, pass_=1, tokens=[], source=source)
            )
        return translations

    def revise(self, passages):
        jobs = [
            Job(first.source_text, *first.source.languages, shown=shown)
            for passage in passages
            for first, shown in zip_longest(passage.translations, passage.shown, fillvalue="")
        ]
        again = iter(self.translate(jobs))
        return [
            [next(again).model_copy(update={"pass_": 2}) for _ in passage.translations]
            for passage in passages
        ]


if __name__ == "__main__":
    connection, peer = connect(os.environ["DECALAGE_REDIS"]), Peer(Path(sys.argv[1]))
    announce_pairs(connection, peer.pairs)
    Worker(connection, Translator(peer)).run(threading.Event())
