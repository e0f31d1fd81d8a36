"""A trained punctuator on disk: a manifest beside a delta to a base model, or an n-gram model."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from decalage.errors import UserError
from decalage.segmenter.labels import bare

MANIFEST = "punctuator.json"
DELTA = "delta.safetensors"
NGRAM = "model.kenlm"


class Manifest(BaseModel):
    format: Literal[1] = 1
    base: str = ""
    """The hub name or folder that the delta belongs to; an n-gram model has none."""
    spellings: list[str]

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            return cls.model_validate_json((folder / MANIFEST).read_bytes())
        except (OSError, ValidationError) as error:
            raise UserError(f"{folder} holds no punctuator of format 1: {error}") from error

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(self.model_dump_json() + "\n", encoding="utf-8")

    def spelling_of(self) -> dict[str, str]:
        return {bare(spelling): spelling for spelling in self.spellings}
