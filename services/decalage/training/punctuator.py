"""Trains a punctuator's delta."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from decalage.errors import UserError
from decalage.models import delta
from decalage.models.hub import fetch, located
from decalage.segmenter.folder import DELTA, Manifest
from decalage.segmenter.labels import Case, Mark, written_case
from decalage.segmenter.network import Tagger
from decalage.segmenter.tokens import WordTokenizer
from decalage.training.corpus import Source, read_corpus, usual_spellings
from decalage.training.fitting import Schedule, fit, frozen
from decalage.training.spans import SPAN_TOKENS, cut_batch

CASE_WEIGHT = 0.3


@dataclass(frozen=True)
class Recipe:
    base: str
    steps: int
    batch_tokens: int = 1024
    rank: int = 16
    learning_rate: float = 8e-4
    seed: int = 0
    start_from: Path | None = None
    """A punctuator on the same base to train further."""


def train(sources: Sequence[Source], out: Path, recipe: Recipe, device: str) -> None:
    """Train on each source in proportion to its share, resuming from a checkpoint in `out`."""
    corpora = [read_corpus(source.files) for source in sources]
    shares = []
    for source, corpus in zip(sources, corpora, strict=True):
        if len(corpus.words) < SPAN_TOKENS[1] or Mark.PERIOD not in corpus.marks:
            raise UserError(
                f"{source.files[0]} needs full stops and {SPAN_TOKENS[1]} words or more"
            )
        shares.append(source.share or len(corpus.words))
    tokenizer = WordTokenizer(fetch(recipe.base, "tokenizer.json"))
    torch.manual_seed(recipe.seed)
    model = _trainable(recipe, device)

    def batch(step: Any) -> Tensor:
        # Seeded by the step, so that a resumed run sees the batches of an unbroken one.
        rng = random.Random(f"{recipe.seed}/{step}")
        return cut_batch(corpora, shares, tokenizer, recipe.batch_tokens, rng)

    def losses(start: int) -> Iterator[Tensor]:
        # A GPU reads spans faster than one process can cut them.
        workers = min(4, torch.get_num_threads()) if device == "cuda" else 0
        steps: Any = range(start, recipe.steps)
        for cut in DataLoader(steps, None, num_workers=workers, collate_fn=batch):
            ids, marks, cases = cut.to(device, non_blocking=True)
            logits = model(ids).flatten(0, 1)
            mark_loss = functional.cross_entropy(logits[:, : len(Mark)], marks.flatten())
            case_loss = functional.cross_entropy(logits[:, len(Mark) :], cases.flatten())
            yield mark_loss + CASE_WEIGHT * case_loss

    out.mkdir(parents=True, exist_ok=True)
    # The tagger decides the three plain cases; a list is needed for the likes of iPhone.
    mixed = [form for form in usual_spellings(corpora) if written_case(form) == Case.MIXED]
    Manifest(base=located(recipe.base), spellings=mixed).write(out)
    schedule = Schedule(recipe.steps, recipe.learning_rate, repr((recipe, shares)))
    fit(model, losses, schedule, out / DELTA)


def _trainable(recipe: Recipe, device: str) -> Tagger:
    model = Tagger(recipe.base)
    frozen(model, device)
    model.head.float().requires_grad_(True)
    delta.attach(model.layers, recipe.rank)
    if recipe.start_from:
        model.load_state_dict(load_file(fetch(str(recipe.start_from), DELTA)), strict=False)
    return model.to(device)
