"""The names of the punctuation paper's three methods."""

from enum import StrEnum


class Method(StrEnum):
    STREAMING = "streaming"
    WINDOW = "window"
    NGRAM = "ngram"
