"""Where a word's time went. All instants are Unix seconds on Redis's clock."""

from typing import NamedTuple

from pydantic import BaseModel


class Span(NamedTuple):
    """A word's stay in one stage."""

    entered: float
    ready: float
    """When the later words that it was waiting for had come."""
    started: float
    left: float


class WordTimes(BaseModel):
    """The record of one position. Each stage adds its span as the word passes."""

    word: str = ""
    spoken: float | None = None
    """When the word ended, if the recogniser gives audio times."""
    spans: dict[str, Span]


class WordRecord(WordTimes):
    """A word's whole record in one language, made when its sentence is final there."""

    position: int
    sentence: int
    language: str
    visible: float
