"""Sends each sentence to the model for its languages, through English if there is none."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from decalage.translator.engine import Engine
from decalage.translator.jobs import Job, Passage, Translation

PIVOT = "en"

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")


class Router:
    def __init__(self, engines: Sequence[Engine]) -> None:
        """Where two engines have the same pair, the later one serves it."""
        self.engines = {
            (source, target): engine
            for engine in engines
            for source, targets in engine.pairs.items()
            for target in targets
        }
        onward = [target for source, target in self.engines if source == PIVOT]
        pivoted = [(s, t) for s, via in self.engines if via == PIVOT for t in onward if t != s]
        every = sorted(dict.fromkeys([*self.engines, *pivoted]), key=lambda pair: pair[0])
        self.pairs = {
            source: [target for _, target in pairs]
            for source, pairs in groupby(every, lambda pair: pair[0])
        }

    def translate(self, jobs: Sequence[Job]) -> list[Translation]:
        indirect = [i for i, job in enumerate(jobs) if (job.source, job.target) not in self.engines]
        halves = [replace(jobs[i], target=PIVOT, draft=(), shown="") for i in indirect]
        last, stuck = list(jobs), {}
        for i, english in zip(indirect, self._first_pass(halves), strict=True):
            terms = {term: term for term in jobs[i].terms.values()}
            last[i] = replace(jobs[i], text=english.text, source=PIVOT, terms=terms)
            if not english.pass_:
                stuck[i] = english
        translations = self._first_pass(last)
        for i in indirect:
            translations[i].source_text = jobs[i].text
        return [stuck.get(i, translation) for i, translation in enumerate(translations)]

    def _first_pass(self, jobs: Sequence[Job]) -> list[Translation]:
        return _grouped(jobs, lambda job: self.engines[job.source, job.target], Engine.translate)

    def revise(self, passages: Sequence[Passage]) -> list[list[Translation]]:
        """The sentences of a passage share their languages."""

        def engine_of(passage: Passage) -> Engine:
            known = (each.source.languages for each in passage.translations if each.source)
            return self.engines[next(known, next(iter(self.engines)))]

        return _grouped(passages, engine_of, Engine.revise)


def _grouped(
    items: Sequence[Asked],
    engine_of: Callable[[Asked], Engine],
    run: Callable[[Engine, list[Asked]], list[Answer]],
) -> list[Answer]:
    """One batch for each engine, with the answers back in order."""
    groups = defaultdict[Engine, list[int]](list)
    for at, item in enumerate(items):
        groups[engine_of(item)].append(at)
    answers = {
        at: answer
        for engine, places in groups.items()
        for at, answer in zip(places, run(engine, [items[at] for at in places]), strict=True)
    }
    return [answers[at] for at in range(len(items))]
