"""Reads a recorded talk: a replay file, or plain text."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field

from decalage.files import parse_lines, read_lines
from decalage.protocol.messages import Hypothesis
from decalage.protocol.words import split_words

# Plain text is played at an ordinary speaking rate.
WORD_S = 0.4


class Recorded(Hypothesis):
    at: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    """When it arrived, in seconds."""


def read_recording(file: str | Path) -> list[Recorded]:
    """Check the whole file, so that a fault in it stops a replay before it starts."""
    lines = read_lines(file)
    text = "\n".join(lines)
    if Path(file).suffix.lower() in (".jsonl", ".ndjson", ".json") or re.match(r'\s*\{\s*"', text):
        return parse_lines(file, lines, Recorded)
    return [Recorded(at=i * WORD_S, final=word) for i, word in enumerate(split_words(text))]
