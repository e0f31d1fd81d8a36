"""The two-pass paper's Table 2, with its controls, coherence, conjunctions and ContraPro.

uv run --with nltk python benchmarks/two_pass.py EVAL_FOLDER SYSTEMS_FOLDER

SYSTEMS_FOLDER holds a trained translator for each row; docs/translation.md has the commands.
"""

import argparse
import json
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from nltk.stem.snowball import GermanStemmer
from nltk.translate.meteor_score import single_meteor_score
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from safetensors.numpy import load_file

from decalage.evaluation import contrasts, documents
from decalage.evaluation.documents import Sight
from decalage.files import parse_lines, read_lines
from decalage.models.devices import runtime_for
from decalage.models.hub import fetch_weights
from decalage.training.parallel import read_documents
from decalage.translator.choosing import SHIPPED
from decalage.translator.context import SENTENCES
from decalage.translator.loading import open_engine

LANGUAGES = ("en", "de")
SETS = ("dev2010", "tst2013", "tst2014")
STEMMER = SimpleNamespace(stem=cache(GermanStemmer().stem))
NO_SYNONYMS = SimpleNamespace(synsets=lambda word: [])
# A row's name, then its folder, passes, beam and sight. A beam of None is the model's own.
ROWS = {
    "base": ("", 1, 1, Sight.LIVE),
    "context-encoder": ("context-encoder", 2, 1, Sight.LIVE),
    "first-pass": ("first-pass", 1, 1, Sight.LIVE),
    "first-pass-rl": ("first-pass-rl", 1, 1, Sight.LIVE),
    **{
        name: (name, 2, 1, Sight.LIVE)
        for name in ("two-pass", "two-pass-rl", "two-pass-bleu", "two-pass-bleu-rl", "no-context")
    },
    "two-pass, first pass alone": ("two-pass", 1, 1, Sight.LIVE),
    "two-pass, another talk's context": ("two-pass", 2, 1, Sight.OTHER_TALK),
    "two-pass, both sides": ("two-pass", 2, 1, Sight.BOTH_SIDES),
    "base, beam rescored in context": ("", 2, None, Sight.LIVE),
    "shipped": (SHIPPED, 2, None, Sight.LIVE),
    "shipped, no context": (SHIPPED, 2, None, Sight.NONE),
    "shipped, another talk's context": (SHIPPED, 2, None, Sight.OTHER_TALK),
    "shipped, greedy": (SHIPPED, 2, 1, Sight.LIVE),
}


def read(folder, name):
    talks = read_documents([folder / f"ted-en-de-{name}.jsonl"], *LANGUAGES)
    return [[[pair[side] for pair in talk] for talk in talks] for side in (0, 1)]


def translate(name, arguments, sets):
    """A row's translations and ContraPro score, which are kept beside the systems."""
    kept = arguments.systems / f"{name}.json"
    if not kept.exists():
        folder, passes, beam, sight = ROWS[name]
        model = str(arguments.systems / folder) if folder else arguments.base
        engine = open_engine(model, arguments.threads, runtime_for(arguments.device))
        engine.search = engine.search._replace(width=beam or engine.search.width)
        row = {
            key: documents.translated(engine, sources, LANGUAGES, passes, sight)
            for key, (sources, _) in sets.items()
        }
        if sight == Sight.LIVE and "greedy" not in name:
            file = arguments.data / "contrapro-en-de.jsonl.xz"
            cases = parse_lines(file, read_lines(file), contrasts.Case)[:: arguments.every]
            row["contrapro"] = round(100 * contrasts.accuracy(engine, cases, LANGUAGES, passes), 1)
        kept.write_text(json.dumps(row), encoding="utf-8")
    return json.loads(kept.read_bytes())


def meteor(talks, references, sentences):
    """The mean over runs of so many sentences. Words match by stem; WordNet has no German."""
    split, scores = Tokenizer13a(), []
    for own, theirs in zip(talks, references, strict=True):
        for at in range(0, len(own), sentences):
            sides = (split(" ".join(side[at : at + sentences])).split() for side in (theirs, own))
            scores.append(single_meteor_score(*sides, stemmer=STEMMER, wordnet=NO_SYNONYMS))
    return round(100 * np.mean(scores), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("systems", type=Path)
    parser.add_argument("--base", default="google-t5/t5-small")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--every", type=int, default=1, help="score every nth ContraPro case")
    parser.add_argument("--only", action="append", choices=ROWS, help="translate, and stop")
    arguments = parser.parse_args()
    sets = {name: read(arguments.data, name) for name in SETS}
    rows = {name: translate(name, arguments, sets) for name in arguments.only or ROWS}
    if arguments.only:
        return

    pieces = open_engine(arguments.base, 1).vocabulary.pieces
    vectors = load_file(fetch_weights(arguments.base))["shared.weight"]
    rows["reference"] = {name: references for name, (_, references) in sets.items()}

    def test(row):
        return row["tst2013"] + row["tst2014"]

    for name, row in rows.items():
        tokens = [pieces.encode(talk, is_target=True) for talk in test(row)]
        report = {key: documents.scores(row[key], sets[key][1])["bleu"] for key in SETS}
        report |= documents.scores(test(row), test(rows["reference"]), test(rows["base"]))
        if name.startswith(("two-pass", "shipped")):
            without = rows["shipped, no context" if name.startswith("shipped") else "no-context"]
            control = documents.scores(test(row), test(rows["reference"]), test(without))
            report["over_no_context"] = [control["bleu_gain"], control["bleu_gain_95"]]
        report["meteor"] = [meteor(test(row), test(rows["reference"]), n) for n in (1, SENTENCES)]
        report["coherence"] = round(documents.coherence(tokens, vectors), 4)
        report["conjunctions"] = documents.conjunctions(test(row), "de")
        print(json.dumps({"system": name, **report, "contrapro": row.get("contrapro")}))


if __name__ == "__main__":
    main()
