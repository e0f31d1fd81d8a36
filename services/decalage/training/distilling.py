"""Makes document-aligned text out of text in one language, with a slower model."""

import json
import random
import re
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from decalage.training.corpus import NOT_SPOKEN, Source, documents_of
from decalage.translator.context import SENTENCES
from decalage.translator.documents import first_pass, second_pass
from decalage.translator.engine import Engine

MAX_WORDS = 40
_BETWEEN_SENTENCES = re.compile(r"(?:(?<=[a-z]{3}\.)|(?<=\b[a-z]{2}\.)|(?<=[?!]))\s+(?=[A-Z])|\n")
_WHOLE = re.compile(r"[^\W\d_a-z][^*_\\<>\[\]]*[.?!。？！]")
_FILLER = re.compile(r",? \b(?:uh|um|er)\b,?")


def passages(source: Source) -> list[list[str]]:
    """Runs of whole sentences. Broken and very long ones are left out."""
    found = []
    for text in (text for file in source.files for text in documents_of(file)):
        pieces = _BETWEEN_SENTENCES.split(_FILLER.sub("", NOT_SPOKEN.sub("", text)))
        sentences = [
            " ".join(words)
            for words in map(str.split, pieces)
            if len(words) <= MAX_WORDS and _WHOLE.fullmatch(" ".join(words))
            if not any(".." in word for word in words)
        ]
        found += [
            sentences[at : at + SENTENCES + 1] for at in range(0, len(sentences), SENTENCES + 1)
        ]
    return found


def distil(
    sources: Sequence[Source], engine: Engine, languages: tuple[str, str], count: int, out: Path
) -> None:
    """Append to `out` until it holds `count` passages, or the sources are used up."""
    rng = random.Random("-".join(languages))
    drawn = []
    for source in sources:
        own = passages(source)
        rng.shuffle(own)
        # Sorted by this, every beginning of the list has the sources in their shares.
        drawn += [((at + 1) / (source.share or len(own)), each) for at, each in enumerate(own)]
    chosen = [each for _, each in sorted(drawn)[:count]]
    whole = out.read_bytes().rpartition(b"\n") if out.exists() else (b"", b"", b"")
    out.write_bytes(whole[0] + whole[1])
    done, at_once = (whole[0] + whole[1]).count(b"\n"), max(32, engine.network.batch_rows // 8)
    for start in tqdm(range(done, len(chosen), at_once), unit_scale=at_once, unit=" passages"):
        documents = first_pass(engine, chosen[start : start + at_once], languages)
        if engine.search.width > 1:
            documents = second_pass(engine, documents, at_once=1 << 20)
        lines = []
        for number, document in enumerate(documents, start):
            kept = [each for each in document if each.pass_ == min(engine.search.width, 2)]
            sides = [each.source_text for each in kept], [each.text for each in kept]
            fields = {"id": number, **dict(zip(languages, sides, strict=True))}
            lines.append(json.dumps(fields, ensure_ascii=False) + "\n")
        with out.open("a", encoding="utf-8") as file:
            file.writelines(lines)
