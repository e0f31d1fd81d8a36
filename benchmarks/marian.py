"""Trains a small Marian model on real text, and compares our output with transformers' own.

PYTHONPATH=tests python benchmarks/marian.py en-zh-subtitles.jsonl.xz
"""

import sys
import tempfile
from pathlib import Path

import toy_marian
from decalage.training.parallel import read_documents
from decalage.translator.decoding import Row, decode
from decalage.translator.loading import open_engine
from decalage.translator.model import load
from decalage.translator.network import Prompt
from decalage.translator.on_torch import TorchNetwork

HELD_OUT = 200


def main():
    documents = read_documents([Path(sys.argv[1])], "zh", "en")
    pairs = [pair for document in documents for pair in document if 0 < len(pair[1]) < 40]
    with tempfile.TemporaryDirectory() as folder:
        theirs, tokenizer = toy_marian.train(Path(folder), pairs[HELD_OUT:], 4000, 128, 600, 64)
        engine = open_engine(folder, 1)
        sources = [source for source, _ in pairs[:HELD_OUT]]
        ids = [[*row, engine.spec.end_token] for row in engine.vocabulary.pieces.encode(sources)]
        same = sum(row == tokenizer(text).input_ids for row, text in zip(ids, sources, strict=True))
        print(f"tokenised alike: {same} of {len(ids)}")
        batch = tokenizer(sources, padding=True, return_tensors="pt")
        expected = theirs.generate(**batch, max_new_tokens=200, num_beams=1)[:, 1:].tolist()
        for name, network in ("float", TorchNetwork(load(folder), 1024)), ("int8", engine.network):
            rows = [Row(Prompt(row)) for row in ids]
            decode(network, engine.spec, rows)
            outputs = ([*row.output, *[engine.spec.end_token] * row.ended] for row in rows)
            same = sum(
                ours == full[: len(ours)] for ours, full in zip(outputs, expected, strict=True)
            )
            print(f"{name}: {same} of {len(rows)} translations are the same")


if __name__ == "__main__":
    main()
