"""Trains the reward teacher, on the order of sentences in the target language."""

import random
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel, ValidationError
from safetensors.torch import load_file
from torch import Tensor

from decalage.errors import UserError
from decalage.training.fitting import Schedule, fit
from decalage.training.parallel import passage, read_documents
from decalage.training.rewards import Teacher
from decalage.translator.context import SENTENCES
from decalage.translator.pieces import open_pieces

MANIFEST = "teacher.json"
WEIGHTS = "teacher.safetensors"
BATCH_DOCUMENTS = 32


class Manifest(BaseModel):
    format: Literal[1] = 1
    base: str
    """The translation model whose tokens it reads."""
    vocabulary: int


def train(
    files: Sequence[Path], targets: Sequence[str], base: str, out: Path, steps: int, device: str
) -> None:
    pieces = open_pieces(base)
    documents = [
        pieces.encode([text for text, _ in document], is_target=True)
        for target in targets
        for document in read_documents(files, target, target)
        if len(document) > 1
    ]
    if not documents:
        raise UserError(f"no document has two sentences or more in {' or '.join(targets)}")
    torch.manual_seed(0)
    teacher = Teacher(pieces.size).to(device)

    def losses(start: int) -> Iterator[Tensor]:
        for step in count(start):
            rng = random.Random(step)
            torch.manual_seed(step)
            chosen = rng.choices(documents, list(map(len, documents)), k=BATCH_DOCUMENTS)
            yield teacher.loss([passage(document, SENTENCES, rng) for document in chosen])

    out.mkdir(parents=True, exist_ok=True)
    manifest = Manifest(base=base, vocabulary=pieces.size)
    fit(
        teacher,
        losses,
        Schedule(steps, 2e-3, repr((manifest, steps, len(documents)))),
        out / WEIGHTS,
    )
    (out / MANIFEST).write_text(manifest.model_dump_json() + "\n", encoding="utf-8")


def load(folder: Path, vocabulary: int) -> Teacher:
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError) as error:
        raise UserError(f"{folder} holds no reward teacher of format 1: {error}") from error
    if manifest.vocabulary != vocabulary:
        raise UserError(f"the teacher in {folder} reads the tokens of {manifest.base}")
    teacher = Teacher(vocabulary)
    teacher.load_state_dict(load_file(folder / WEIGHTS))
    return teacher.eval()
