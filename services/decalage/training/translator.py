"""Trains a translator's delta: its first pass, and its second if it has one."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, count
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from decalage.errors import UserError
from decalage.models import delta
from decalage.models.hub import fetch, located
from decalage.training import lessons, rewards, teacher
from decalage.training.corpus import Source
from decalage.training.fitting import Schedule, fit, frozen
from decalage.training.parallel import Example, passage, read_documents, tokenised
from decalage.training.pronouns import pronoun_documents
from decalage.translator.context import SENTENCES
from decalage.translator.folder import DELTA, Manifest
from decalage.translator.model import Model
from decalage.translator.on_torch import TorchNetwork
from decalage.translator.pieces import open_pieces
from decalage.translator.spec import Context
from decalage.translator.text import Vocabulary

RANK = 32
SECOND_RANK = 8


@dataclass(frozen=True)
class Recipe:
    base: str
    source: str
    targets: tuple[str, ...]
    steps: int
    context: Context | None = "translation"
    own_context: bool = False
    teacher: Path | None = None
    """With one, the order reward is used."""
    bleu_reward: bool = False
    pronouns: float = 0.1
    """The share of documents that are made up to teach pronouns."""
    batch_tokens: int = 1024
    learning_rate: float = 1e-3
    seed: int = 0
    start_from: Path | None = None


def train(sources: Sequence[Source], out: Path, recipe: Recipe, device: str) -> None:
    """Train on each source in proportion to its share, resuming from a checkpoint in `out`."""
    torch.manual_seed(recipe.seed)
    model = Model(recipe.base)
    vocabulary = Vocabulary(open_pieces(recipe.base), model.spec)
    documents, weights = _documents(sources, recipe, vocabulary, model.spec.end_token)
    # Antecedents are found in the upper layers.
    depth = len(model.first.blocks)
    manifest = Manifest(
        base=located(recipe.base),
        pairs={recipe.source: list(recipe.targets)},
        context=recipe.context,
        context_layers=[*range(depth // 2, depth)]
        if recipe.context in ("translation", "none")
        else [],
    )
    network = TorchNetwork(_trainable(model, manifest, recipe, device), 16 * recipe.batch_tokens)
    network.batch_rows = 512
    judges: list[lessons.Reward] = [rewards.document_bleu] if recipe.bleu_reward else []
    if recipe.teacher:
        judges.append(teacher.load(recipe.teacher, vocabulary.pieces.size).to(device).reward)
    cumulative = list(accumulate(weights))

    def losses(start: int) -> Iterator[Tensor]:
        for number in count(start // lessons.STEPS):
            # Seeded by the pool, so that a resumed run sees the batches of an unbroken one.
            rng = random.Random(f"{recipe.seed}/{number}")
            torch.manual_seed(rng.getrandbits(32))
            pool, room = [], lessons.STEPS * recipe.batch_tokens
            while room > 0:
                (document,) = rng.choices(documents, cum_weights=cumulative)
                pool.append(passage(document, SENTENCES + 1, rng))
                room -= sum(len(example.written.target) for example in pool[-1])
            lesson = lessons.Lesson(network, pool, rng, judges, own_context=recipe.own_context)
            yield from map(lesson.loss, range(lessons.STEPS))

    out.mkdir(parents=True, exist_ok=True)
    if not (out / DELTA).exists():
        manifest.write(out)
    settings = repr((recipe, len(documents), cumulative[-1]))
    fit(model, losses, Schedule(recipe.steps, recipe.learning_rate, settings), out / DELTA)


def _documents(
    sources: Sequence[Source], recipe: Recipe, vocabulary: Vocabulary, end: int
) -> tuple[list[list[Example]], list[float]]:
    """Every document in tokens, with its chance of being drawn."""
    for target in recipe.targets:
        if (recipe.source, target) not in vocabulary.prefixes:
            raise UserError(f"{recipe.base} does not translate {recipe.source} to {target}")
    texts = [
        {target: read_documents(source.files, recipe.source, target) for target in recipe.targets}
        for source in sources
    ]
    documents: list[list[Example]] = []
    weights: list[float] = []
    totals = dict.fromkeys(recipe.targets, 0.0)
    for source, by_target in zip(sources, texts, strict=True):
        own = {t: tokenised(d, vocabulary, (recipe.source, t), end) for t, d in by_target.items()}
        sentences = sum(len(document) for each in own.values() for document in each)
        if not sentences:
            raise UserError(
                f'{source.files[0]} has no document with sentences in "{recipe.source}" and '
                f'"{" or ".join(recipe.targets)}"'
            )
        for target, each in own.items():
            chances = [(source.share or sentences) * len(document) / sentences for document in each]
            documents += each
            weights += chances
            totals[target] += sum(chances)
    for target, total in totals.items():
        if not total:
            raise UserError(f'no document has sentences in "{recipe.source}" and "{target}"')
        languages = recipe.source, target
        real = [document for by_target in texts for document in by_target[target]]
        made = pronoun_documents(real, languages) if recipe.pronouns else []
        made_up = tokenised(made, vocabulary, languages, end)
        documents += made_up
        weights += [total * recipe.pronouns / (1 - recipe.pronouns) / len(made_up) for _ in made_up]
    return documents, weights


def _trainable(model: Model, manifest: Manifest, recipe: Recipe, device: str) -> Model:
    frozen(model, device)
    delta.attach(model.encoder, RANK, relative=True)
    delta.attach(model.first.blocks, RANK, relative=True)
    # The second decoder has the first one's delta, and one of its own on top.
    model.add_second_pass(manifest)
    if model.second:
        delta.attach(model.second.blocks, SECOND_RANK, relative=True)
    if recipe.start_from:
        model.load_state_dict(load_file(fetch(str(recipe.start_from), DELTA)), strict=False)
    return model.to(device)
