"""All that the engine knows about a model beyond its two graphs."""

from pydantic import BaseModel

SPEC = "spec.json"
# The longest sequence of tokens on either side.
MAX_TOKENS = 512


class Spec(BaseModel):
    prefixes: dict[str, dict[str, str]]
    """Source language, then target language, to the text that goes before a sentence."""
    start_token: int
    end_token: int
    repairs: dict[str, list[tuple[str, str]]] = {}
    """For each target, patterns around the unknown token and the letters that they stand for."""
