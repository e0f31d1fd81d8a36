"""Both passes of one model, on batches of sentences."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, repeat, takewhile

from decalage.protocol.languages import Pairs
from decalage.translator import beam, checks, second
from decalage.translator.decoding import Row, decode
from decalage.translator.jobs import Job, Part, Passage, Translation
from decalage.translator.network import Network, Prompt
from decalage.translator.pieces import Pieces
from decalage.translator.rescoring import Choice, lifts, search_for
from decalage.translator.spec import Spec
from decalage.translator.text import Care, Source, Vocabulary

# A beam weighs whole translations, which differ by this many times as much as single tokens do.
WHOLE_BIAS = 2.0


class Engine:
    def __init__(self, spec: Spec, pieces: Pieces, network: Network) -> None:
        self.spec, self.network = spec, network
        self.vocabulary = Vocabulary(pieces, spec)
        self.reader = second.Reader(network, spec)
        self.pairs: Pairs = {source: list(to) for source, to in spec.prefixes.items()}
        self.search = search_for(spec)

    def translate(self, jobs: Sequence[Job]) -> list[Translation]:
        """The first pass. What fails its checks is tried again with more care."""
        results = [Translation(source_text=j.text, text=j.text, pass_=0, tokens=[]) for j in jobs]
        tried: dict[int, list[list[int]]] = {i: [] for i in range(len(jobs))}
        for care in Care:
            attempts = []
            for i, parts in list(tried.items()):
                job, languages = jobs[i], (jobs[i].source, jobs[i].target)
                source = self.vocabulary.read(job.text, languages, job.terms, care, job.is_open)
                if job.known and job.known.source == source:
                    results[i] = Translation(**dict(job.known))
                    del tried[i]
                    continue
                rows = [Row(Prompt(part)) for part in source.parts]
                if len(rows) == 1:
                    rows = [
                        self._row(rows[0].prompt, job.draft, job.shown, 0 if care else job.bias)
                    ]
                # The same input would give the same output, unless the bias was to blame.
                if source.parts != parts or (job.shown and care == Care.STAND_INS):
                    attempts.append((i, source, rows))
            decode(self.network, self.spec, [row for *_, rows in attempts for row in rows])
            for i, source, rows in attempts:
                tried[i] = source.parts
                text, is_sound = self._written(
                    source, [r.output if r.ended else None for r in rows]
                )
                if text is not None:
                    results[i] = _first_pass(jobs[i], source, rows, text)
                if is_sound:
                    del tried[i]
        return results

    def _row(self, prompt: Prompt, draft: Sequence[int], shown: str, bias: float) -> Row:
        held = self.vocabulary.pieces.encode([shown], is_target=True)[0] if shown and bias else []
        guess = takewhile(self.vocabulary.can_write, [*held, *draft[len(held) :]])
        return Row(prompt, list(guess), len(held), bias)

    def revise(self, passages: Sequence[Passage]) -> list[list[Translation]]:
        """The second pass. Where it fails its checks, the first pass stands."""
        # A session may outlive the model that it began with, and keeps that one's tokens.
        size = self.vocabulary.pieces.size
        passages = [
            replace(each, earlier=[p for p in each.earlier if max(p.source + p.output) < size])
            for each in passages
        ]
        outputs = iter(self._second_pass(passages))

        def revised(first: Translation) -> Translation:
            own = list(islice(outputs, len(first.parts)))
            if not first.source:  # the source text stands
                return first
            text, is_sound = self._written(first.source, own)
            if text is None or not is_sound:
                return first
            return first.model_copy(update={"text": text, "pass_": 2, "tokens": own[0]})

        return [list(map(revised, passage.translations)) for passage in passages]

    def _second_pass(self, passages: Sequence[Passage]) -> list[list[int] | None]:
        rows, choices = list[Row](), dict[int, Choice]()
        for passage, prompts in zip(passages, self.reader.prompts(passages), strict=True):
            own, parts = zip(passage.places, prompts, strict=True), passage.parts
            for at, first in enumerate(passage.translations):
                shown = passage.shown[at] if passage.shown and len(first.parts) == 1 else ""
                for part, (place, prompt) in zip(first.parts, own, strict=False):
                    source = first.source
                    if place and source and self.search.rescores(source.text, source.languages[0]):
                        prefix = self.vocabulary.prefixes[source.languages]
                        choices[len(rows)] = Choice(parts[place - 1], part.source, len(prefix), [])
                    rows.append(self._row(prompt, part.output, shown, passage.bias))
        is_hurried = self.spec.context and any(passage.is_hurried for passage in passages)
        if self.search.width > 1 and not is_hurried:
            return self._searched(rows, choices)
        decode(self.network, self.spec, rows)
        return [row.output if row.ended else None for row in rows]

    def _searched(self, rows: list[Row], choices: dict[int, Choice]) -> list[list[int] | None]:
        search, queries = self.search, []
        for at, row in enumerate(rows):
            cost = WHOLE_BIAS * row.bias if row.held else 0.0
            reach = search.rescored_reach if at in choices else search.reach
            queries.append(beam.Query(row.prompt, reach, row.draft[: row.held], cost))
        found = beam.search(self.network, self.spec, queries, search.width)
        choices = {
            at: choice._replace(outputs=[each.output for each in found[at]])
            for at, choice in choices.items()
            if len(found[at]) > 1
        }
        lifted = dict(
            zip(choices, lifts(self.network, self.spec, [*choices.values()]), strict=True)
        )
        best: list[list[int] | None] = []
        for at, candidates in enumerate(found):
            merits = [
                search.merit(score, lift, self.vocabulary.pieces.decode(output))
                for (output, score), lift in zip(
                    candidates, lifted.get(at, repeat(0.0)), strict=False
                )
            ]
            best.append(candidates[merits.index(max(merits))].output if merits else None)
        return best

    def _written(
        self, source: Source, outputs: Sequence[list[int] | None]
    ) -> tuple[str | None, bool]:
        """The text, or None if it is of no use, and whether it passes every check."""
        # A part that met the length limit was looping.
        ended = [output for output in outputs if output is not None]
        text, lost = self.vocabulary.write(ended, source)
        if len(ended) < len(outputs) or checks.is_invented(source.text, text, source.languages):
            return None, False
        if source.is_open:
            # What a draft has not reached yet is not lost, but a term must not be mistranslated.
            return text, not set(lost).intersection(source.terms).difference(
                source.stand_ins.values()
            )
        text = " ".join([text, *lost]).strip()
        if checks.is_cut_short(source.text, text, source.languages):
            return None, False
        return text, not lost


def _first_pass(job: Job, source: Source, rows: list[Row], text: str) -> Translation:
    return Translation(
        source_text=job.text,
        text=text,
        pass_=1,
        tokens=rows[0].output,
        source=source,
        parts=[Part(tuple(row.prompt.source), tuple(row.output)) for row in rows],
    )
