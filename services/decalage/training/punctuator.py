"""Trains a punctuator's delta."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch.nn import functional
from tqdm import trange

from decalage.errors import UserError
from decalage.models import delta
from decalage.models.hub import fetch
from decalage.segmenter.folder import DELTA, Manifest
from decalage.segmenter.labels import Case, Mark, written_case
from decalage.segmenter.network import Tagger
from decalage.segmenter.tokens import WordTokenizer
from decalage.training.corpus import Source, read_corpus, usual_spellings
from decalage.training.spans import SPAN_TOKENS, cut_batch

CHECKPOINT = "checkpoint.pt"
CHECKPOINT_STEPS = 100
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

    def rate(self, step: int) -> float:
        """A short warm-up, then a straight line down to zero."""
        return self.learning_rate * min((step + 1) / 50, 1.0) * (1 - step / self.steps)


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
    parameters = delta.trained(model)
    optimizer = torch.optim.AdamW(parameters.values(), betas=(0.9, 0.98), fused=True)

    out.mkdir(parents=True, exist_ok=True)
    # The tagger decides the three plain cases; a list is needed for the likes of iPhone.
    mixed = [form for form in usual_spellings(corpora) if written_case(form) == Case.MIXED]
    base = str(Path(recipe.base).resolve()) if Path(recipe.base).is_dir() else recipe.base
    Manifest(base=base, spellings=mixed).write(out)
    settings = repr((recipe, shares))
    done = 0
    if (out / CHECKPOINT).exists():
        saved = torch.load(out / CHECKPOINT, device, weights_only=True)
        if saved.get("settings", settings) != settings:
            raise UserError(f"{out} holds a run with other settings: {saved['settings']}")
        model.load_state_dict(saved["parameters"], strict=False)
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["steps"]

    progress = trange(done, recipe.steps, initial=done, total=recipe.steps, mininterval=5)
    losses = []
    for step in progress:
        # Seeded by the step, so that a resumed run sees the batches of an unbroken one.
        rng = random.Random(f"{recipe.seed}/{step}")
        ids, marks, cases = cut_batch(corpora, shares, tokenizer, recipe.batch_tokens, rng).to(
            device
        )
        logits = model(ids).flatten(0, 1)
        mark_loss = functional.cross_entropy(logits[:, : len(Mark)], marks.flatten())
        case_loss = functional.cross_entropy(logits[:, len(Mark) :], cases.flatten())
        torch.autograd.backward(mark_loss + CASE_WEIGHT * case_loss)
        torch.nn.utils.clip_grad_norm_(parameters.values(), 1.0)
        optimizer.param_groups[0]["lr"] = recipe.rate(step)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(mark_loss.item())
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == recipe.steps:
            progress.set_postfix(mark_loss=sum(losses) / len(losses))
            losses.clear()
            state = {"parameters": parameters, "optimizer": optimizer.state_dict()}
            torch.save({**state, "steps": step + 1, "settings": settings}, out / "checkpoint.new")
            (out / "checkpoint.new").replace(out / CHECKPOINT)
            save_file(
                {name: p.detach().half().cpu() for name, p in parameters.items()}, out / DELTA
            )


def _trainable(recipe: Recipe, device: str) -> Tagger:
    if device == "cuda" and not torch.cuda.is_available():
        raise UserError("CUDA was asked for, and torch finds no usable GPU")
    model = Tagger(recipe.base)
    model.requires_grad_(False)
    # Where the processor has no bfloat16 instructions, they are emulated and slower than float32.
    if (
        torch.cuda.is_bf16_supported()
        if device == "cuda"
        else torch.cpu._is_avx512_bf16_supported()
    ):
        model.bfloat16()
    model.head.float().requires_grad_(True)
    delta.attach(model.layers, recipe.rank)
    if recipe.start_from:
        model.load_state_dict(load_file(fetch(str(recipe.start_from), DELTA)), strict=False)
    return model.to(device)
