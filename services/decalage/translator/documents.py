"""Translates whole documents."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import Protocol

from tqdm import tqdm

from decalage.protocol.glossary import Finder, translations_of
from decalage.translator.context import LATER_SENTENCES, SENTENCES
from decalage.translator.jobs import Job, Passage, Translation

# The second pass holds the context of this many sentences in memory at a time.
PASSAGE_SENTENCES = 256
# The first pass sorts this many lines into batches.
CHUNK_LINES = 2048
_NO_TERMS = Finder([])


class Translating(Protocol):
    """An engine, or a router in front of several."""

    def translate(self, jobs: Sequence[Job]) -> list[Translation]: ...

    def revise(self, passages: Sequence[Passage]) -> list[list[Translation]]: ...


def first_pass(
    engine: Translating,
    documents: Sequence[Sequence[str]],
    languages: tuple[str, str],
    glossary: Finder = _NO_TERMS,
) -> list[list[Translation]]:
    texts = dict.fromkeys(text for document in documents for text in document)
    jobs = [
        Job(text, *languages, terms=translations_of(glossary.find(text), languages[1]))
        for text in texts
    ]
    translations = dict(zip(texts, engine.translate(jobs), strict=True))
    return [[translations[text] for text in document] for document in documents]


def second_pass(
    engine: Translating,
    documents: Sequence[Sequence[Translation]],
    *,
    both_sides: bool = True,
    at_once: int = PASSAGE_SENTENCES,
) -> list[list[Translation]]:
    def revised() -> Iterator[Translation]:
        waiting: list[Passage] = []
        for document in documents:
            for start in range(0, len(document), at_once):
                stop = start + at_once
                earlier = [p for t in document[max(0, start - SENTENCES) : start] for p in t.parts]
                later = [p for t in document[stop : stop + LATER_SENTENCES] for p in t.parts]
                waiting.append(
                    Passage(document[start:stop], earlier, later if both_sides else None)
                )
                if sum(len(passage.translations) for passage in waiting) >= at_once:
                    yield from (each for passage in engine.revise(waiting) for each in passage)
                    waiting = []
        yield from (each for passage in engine.revise(waiting) for each in passage)

    translations = revised()
    return [list(islice(translations, len(document))) for document in documents]


def translate_lines(
    engine: Translating,
    lines: Sequence[str],
    languages: tuple[str, str],
    passes: int = 2,
    glossary: Finder = _NO_TERMS,
) -> list[str]:
    """One sentence a line. An empty line separates documents, and stays empty."""
    texts: list[str] = []
    starts = range(0, len(lines), CHUNK_LINES)
    for start in tqdm(starts, unit_scale=CHUNK_LINES, unit=" lines", disable=None, delay=2):
        # Each chunk brings along the lines that its first and last ones see.
        before, after = (min(start, SENTENCES), LATER_SENTENCES) if passes == 2 else (0, 0)
        chunk = lines[start - before : start + CHUNK_LINES + after]
        documents = [list(group) for is_text, group in groupby(chunk, bool) if is_text]
        translated = first_pass(engine, documents, languages, glossary)
        if passes == 2:
            translated = second_pass(engine, translated)
        found = (translation.text for document in translated for translation in document)
        texts += [next(found) if line else "" for line in chunk][before : before + CHUNK_LINES]
    return texts
