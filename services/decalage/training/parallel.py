"""Reads document-aligned text, and turns it into tokens."""

import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict

from decalage.errors import UserError
from decalage.files import parse_lines, read_lines
from decalage.translator.text import Vocabulary

# Longer sentences are left out: they are few, and each would pad its whole batch.
MAX_TOKENS = 64

Item = TypeVar("Item")
Document = list[tuple[str, str]]
"""Sentences in spoken order, each with its translation."""


class Aligned(BaseModel):
    """Its other fields are named for languages, and hold lists of sentences."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, list[str] | str]

    id: str | int = ""


def read_documents(files: Sequence[Path], source: str, target: str) -> list[Document]:
    """The documents that have both languages."""
    documents = []
    for file in files:
        for document in parse_lines(file, read_lines(file), Aligned):
            sides = getattr(document, source, None), getattr(document, target, None)
            if isinstance(sides[0], list) and isinstance(sides[1], list):
                if len(sides[0]) != len(sides[1]):
                    raise UserError(
                        f"{file}: document {document.id} has {len(sides[0])} sentences in "
                        f"{source} and {len(sides[1])} in {target}"
                    )
                documents.append(list(zip(sides[0], sides[1], strict=True)))
    return documents


class Pair(NamedTuple):
    source: list[int]
    target: list[int]


class Example(NamedTuple):
    """One sentence, in the three forms in which the translator meets sentences."""

    written: Pair
    heard: Pair
    """With the marks and capitals that a punctuator can give, and some of those missing."""
    begun: Pair
    """The same share of both sides, with no end token on the source (Niehues et al. 2018)."""


def _as_heard(text: str, rng: random.Random) -> str:
    text = re.sub(r"\s*(?:--+|[—–;:](?=\s))\s*", ", ", re.sub(r'["“”()]', "", text))
    text = re.sub(r",(?= )", lambda comma: comma[0] if rng.random() < 0.7 else "", text)
    text = re.sub(r"\b[A-Z][a-z]+", lambda w: w[0] if rng.random() < 0.7 else w[0].lower(), text)
    return text.replace("!", ".")


def _beginnings(pair: tuple[str, str], rng: random.Random) -> tuple[str, str]:
    source, target = (side.split() for side in pair)
    kept = rng.randint(1, max(1, len(source)))
    shown = max(1, len(target) * kept // max(1, len(source)))
    return " ".join(source[:kept]).rstrip(".,;:?!"), " ".join(target[:shown]).rstrip(".,;:?!")


def tokenised(
    documents: Sequence[Document], vocabulary: Vocabulary, languages: tuple[str, str], end: int
) -> list[list[Example]]:
    rng = random.Random(0)
    pairs = [pair for document in documents for pair in document]
    begun = [_beginnings(pair, rng) for pair in pairs]
    encode, prefix = vocabulary.pieces.encode, vocabulary.prefixes[languages]
    columns = zip(
        encode([source for source, _ in pairs]),
        encode([_as_heard(source, rng) for source, _ in pairs]),
        encode([source for source, _ in begun]),
        encode([target for _, target in pairs], is_target=True),
        encode([target for _, target in begun], is_target=True),
        strict=True,
    )
    examples = (
        [
            Example(
                Pair([*prefix, *written, end], target),
                Pair([*prefix, *heard, end], target),
                Pair([*prefix, *start], shown),
            )
            for _, (written, heard, start, target, shown) in zip(document, columns, strict=False)
            if written and target and max(len(written), len(heard), len(target)) <= MAX_TOKENS
            if vocabulary.pieces.special.isdisjoint(written)
            if all(map(vocabulary.can_write, target))
        ]
        for document in documents
    )
    return [document for document in examples if document]


def passage(document: list[Item], sentences: int, rng: random.Random) -> list[Item]:
    """A run of sentences from anywhere in a document."""
    start = rng.randint(0, max(0, len(document) - sentences))
    return document[start : start + sentences]
