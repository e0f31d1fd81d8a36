"""Builds the `ngram` method's model with KenLM's own programs."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from decalage.errors import UserError
from decalage.segmenter.folder import NGRAM, Manifest
from decalage.segmenter.labels import Mark
from decalage.segmenter.ngram import MARK_TOKENS
from decalage.training.corpus import UNKNOWN, read_corpus, usual_spellings

# Lines run across sentence ends, so that a full stop is seen with words on both sides.
LINE_WORDS = 1000
# For each order, n-grams seen this often or less are dropped.
PRUNE = ("0", "1", "2", "2")


def train(texts: Sequence[Path], out: Path) -> None:
    for program in ("lmplz", "build_binary"):
        if not shutil.which(program):
            raise UserError(
                f"KenLM's {program} is not on PATH; docs/training.md says how to get it"
            )
    corpus = read_corpus(texts)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        text, arpa = Path(scratch, "text"), Path(scratch, "arpa")
        with text.open("w", encoding="utf-8") as file:
            for count, (word, mark) in enumerate(zip(corpus.words, corpus.marks, strict=True), 1):
                token = "" if mark == UNKNOWN else MARK_TOKENS[Mark(mark)]
                print(word, token, end=" " if count % LINE_WORDS else "\n", file=file)
            print(file=file)
        estimate = ["lmplz", "-o", "4", "-S", "1G", "--discount_fallback", "--skip_symbols"]
        estimate += ["--prune", *PRUNE, "--text", str(text), "--arpa", str(arpa)]
        pack = [
            "build_binary",
            "-q",
            "8",
            "-b",
            "8",
            "-a",
            "22",
            "trie",
            str(arpa),
            str(out / NGRAM),
        ]
        for command in (estimate, pack):
            if subprocess.run(command, check=False).returncode:
                raise UserError(f"{command[0]} failed")
    Manifest(spellings=usual_spellings([corpus])).write(out)
