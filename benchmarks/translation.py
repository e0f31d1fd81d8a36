"""Translates a test set in int8, in float and with CTranslate2: BLEU and CPU time on one core.

uv run --with ctranslate2 python benchmarks/translation.py ted-en-de-tst2013.jsonl
"""

import argparse
import tempfile
import time
from pathlib import Path

import ctranslate2
from sacrebleu import corpus_bleu
from transformers import AutoTokenizer

from decalage.cli.options import DEFAULT_MODEL
from decalage.evaluation.talks import read_talks
from decalage.translator.convert import convert
from decalage.translator.engine import Engine
from decalage.translator.network import OnnxNetwork


def ours(folder, int8):
    convert(DEFAULT_MODEL, folder, int8=int8)
    engine = Engine(folder, OnnxNetwork(folder, threads=1))
    return lambda lines: engine.translate_lines(lines, "en", "de")


def peer(folder):
    converter = ctranslate2.converters.TransformersConverter(DEFAULT_MODEL)
    converter.convert(str(folder), quantization="int8", force=True)
    model = ctranslate2.Translator(str(folder), compute_type="int8", intra_threads=1)
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL)

    def translate(lines):
        ids = tokenizer([f"translate English to German: {line}" for line in lines]).input_ids
        tokens = [tokenizer.convert_ids_to_tokens(row) for row in ids]
        results = model.translate_batch(tokens, max_batch_size=48, beam_size=1)
        outputs = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
        return tokenizer.batch_decode(outputs, skip_special_tokens=True)

    return translate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    talks = read_talks(parser.parse_args().file, "en", "de")
    lines = [line for talk in talks for line in talk.sentences]
    references = [line for talk in talks for line in talk.references]
    systems = {"int8": lambda f: ours(f, True), "float": lambda f: ours(f, False), "peer": peer}
    for name, load in systems.items():
        with tempfile.TemporaryDirectory() as folder:
            translate = load(Path(folder))
            began = time.process_time()
            output = translate(lines)
            cpu_s = time.process_time() - began
        print(f"{name}: BLEU {corpus_bleu(output, [references]).score:.2f}, {cpu_s:.1f} CPU s")


if __name__ == "__main__":
    main()
