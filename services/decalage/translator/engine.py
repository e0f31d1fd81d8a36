"""Translates batches of sentences with any model that has been converted."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from decalage.models.cache import converted
from decalage.protocol.languages import Pairs
from decalage.translator.decoding import Row, decode
from decalage.translator.network import Network, OnnxNetwork
from decalage.translator.spec import SPEC, Spec
from decalage.translator.text import Vocabulary

# A batch is full at this many rows, or when its padded sources hold this many tokens.
BATCH_ROWS = 48
BATCH_TOKENS = 1024


@dataclass(frozen=True)
class Job:
    text: str
    source: str
    target: str
    draft: Sequence[int] = ()
    bias: float = 0.0


class Translation(BaseModel):
    source_text: str
    text: str
    pass_: Literal[0, 1]
    """0 if the model gave nothing usable, and the source text stands."""
    tokens: list[int]
    """The draft for whatever the source becomes."""
    swayed: bool
    """Whether a bias made it differ from the plain greedy translation."""


class Engine:
    def __init__(self, folder: Path, network: Network) -> None:
        self._spec = Spec.model_validate_json((folder / SPEC).read_bytes())
        self._vocabulary = Vocabulary(folder / "tokenizer.json", self._spec)
        self._network = network
        self.pairs: Pairs = {source: list(to) for source, to in self._spec.prefixes.items()}

    @classmethod
    def load(cls, model: str, threads: int) -> "Engine":
        """Open `model`, a hub name or a folder, converting it if this is its first use."""
        folder = converted("decalage.translator.convert", model)
        return cls(folder, OnnxNetwork(folder, threads))

    def translate_lines(self, lines: Sequence[str], source: str, target: str) -> list[str]:
        """Translate finished sentences. An empty line stays empty."""
        jobs = [Job(line, source, target) for line in dict.fromkeys(lines) if line]
        texts = {translation.source_text: translation.text for translation in self.translate(jobs)}
        return [texts.get(line, "") for line in lines]

    def translate(self, jobs: Sequence[Job]) -> list[Translation]:
        sources = [self._vocabulary.read(job.text, job.source, job.target) for job in jobs]
        rows = [
            [
                Row(part, job.draft if len(source.parts) == 1 else (), job.bias)
                for part in source.parts
            ]
            for job, source in zip(jobs, sources, strict=True)
        ]
        batch: list[Row] = []
        for row in sorted((row for parts in rows for row in parts), key=lambda r: len(r.source)):
            if len(batch) == BATCH_ROWS or (len(batch) + 1) * len(row.source) > BATCH_TOKENS:
                decode(self._network, self._spec, batch)
                batch = []
            batch.append(row)
        if batch:
            decode(self._network, self._spec, batch)

        translations = []
        for job, source, parts in zip(jobs, sources, rows, strict=True):
            text = self._vocabulary.write([row.output for row in parts], source, job.target)
            # A row that met the length limit was looping.
            is_usable = all(row.ended for row in parts) and any(map(str.isalnum, text))
            translations.append(
                Translation(
                    source_text=job.text,
                    text=text.strip() if is_usable else job.text,
                    pass_=1 if is_usable else 0,
                    tokens=parts[0].output if is_usable else [],
                    swayed=any(row.swayed for row in parts),
                )
            )
        return translations
