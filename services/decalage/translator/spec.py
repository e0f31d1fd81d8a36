"""All that the engine knows about a model beyond its graphs."""

from typing import Literal

from pydantic import BaseModel

SPEC = "spec.json"
TABLES = "tables.safetensors"
# The longest sequence of tokens on either side.
MAX_TOKENS = 512

Context = Literal["translation", "source", "none"]
"""What a trained second pass reads: the first pass of other sentences, the previous source
sentence, or nothing."""


class Spec(BaseModel):
    prefixes: dict[str, dict[str, str]]
    """Source language, then target language, to the text that goes before a sentence."""
    start_token: int
    end_token: int
    heads: int
    head_width: int
    repairs: dict[str, list[tuple[str, str]]] = {}
    """For each target, patterns around the unknown token and the letters that they stand for."""
    rewrites: list[tuple[str, str]] = []
    """Patterns in a source that the model would take for an order, and harmless forms of them.
    What follows a line break is translated apart."""
    context: Context | None = None
    """None if no second pass was trained."""
    context_layers: list[int] = []
    reads_open_sentences: bool = False
    """Whether it was taught that a source with no end token is a sentence's beginning."""
