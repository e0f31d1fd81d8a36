"""A trained translator on disk: a manifest beside a delta to a base model."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from decalage.errors import UserError
from decalage.translator.spec import Context

MANIFEST = "translator.json"
DELTA = "delta.safetensors"


class Manifest(BaseModel):
    format: Literal[1] = 1
    base: str
    """The hub name or folder that the delta belongs to."""
    pairs: dict[str, list[str]]
    """Each source language with the targets that were trained."""
    context: Context | None
    context_layers: list[int]
    second_share: float = 1.0
    """The second pass lies this far from the base toward its trained weights."""

    @classmethod
    def find(cls, model: str | Path) -> "Manifest | None":
        """The manifest of a trained translator, or None for a base model."""
        path = Path(model, MANIFEST)
        try:
            return cls.model_validate_json(path.read_bytes()) if path.is_file() else None
        except ValidationError as error:
            raise UserError(f"{model} holds no translator of format 1: {error}") from error

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        if not (manifest := cls.find(folder)):
            raise UserError(f"{folder} holds no trained translator")
        return manifest

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(self.model_dump_json() + "\n", encoding="utf-8")
