"""What the engine is asked for, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import BaseModel

from decalage.translator.text import Source


@dataclass(frozen=True)
class Job:
    """One sentence for the first pass."""

    text: str
    source: str
    target: str
    draft: Sequence[int] = ()
    shown: str = ""
    bias: float = 0.0
    """Toward what is shown."""
    terms: Mapping[str, str] = field(default_factory=dict)
    """Terms in the text, each with what must stand for it."""
    is_open: bool = False
    """Whether the speaker has yet to finish the sentence."""
    known: "Translation | None" = None
    """An earlier first pass, which will do if the model read then what it would read now."""


class Part(NamedTuple):
    """A sentence, or a piece of a long one, with its translation, in tokens."""

    source: tuple[int, ...]
    output: tuple[int, ...]


class Translation(BaseModel):
    source_text: str
    text: str
    pass_: Literal[0, 1, 2]
    """0 if the model gave nothing usable, and the source text stands."""
    tokens: list[int]
    """The draft for whatever the source becomes."""
    source: Source | None = None
    parts: list[Part] = []


@dataclass(frozen=True)
class Passage:
    """Consecutive sentences for the second pass, as the first pass left them."""

    translations: Sequence[Translation]
    earlier: Sequence[Part] = ()
    later: Sequence[Part] | None = None
    """None while the talk goes on: a sentence then sees only earlier ones."""
    shown: Sequence[str] = ()
    """Of each sentence, if anything is."""
    bias: float = 0.0
    is_hurried: bool = False
    """If so, a trained second pass does without its beam, which would delay everyone's drafts."""

    @property
    def parts(self) -> list[Part]:
        """All that there is to see."""
        own = (part for translation in self.translations for part in translation.parts)
        return [*self.earlier, *own, *(self.later or ())]

    @property
    def places(self) -> range:
        """Which of `parts` are its own."""
        start = len(self.earlier)
        return range(start, start + sum(len(each.parts) for each in self.translations))
