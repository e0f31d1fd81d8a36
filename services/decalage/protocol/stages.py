"""What the services hand to one another, and to the worker shell that runs them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, Protocol, TypeVar

from pydantic import BaseModel, Field

from decalage.protocol.events import Captions, Done, Error, Sentence
from decalage.protocol.messages import DEFAULT_STEADINESS, Configure, End, Hypothesis
from decalage.protocol.timings import WordRecord, WordTimes

Clock = Callable[[], float]
Stage = Literal["segmenter", "translator"]


class Open(BaseModel):
    """A speaker has connected."""

    type: Literal["open"] = "open"
    stream: str
    source: str
    targets: list[str]
    steadiness: int | None = None


class Update(BaseModel):
    """From ingest to the segmenter."""

    arrived: float
    forwarded: float
    message: Hypothesis | Open | Configure | End = Field(discriminator="type")


class Segment(BaseModel):
    """A source sentence, with what the translator needs to know about it."""

    sentence: Sentence
    targets: list[str]
    position: int
    """Of its first word."""
    times: list[WordTimes]
    terms: list[dict[str, str]] = []
    """Those of the glossary that it holds."""
    source: str | None = None
    """Its language, if that is not its message's."""


class Segments(BaseModel):
    """From the segmenter to the translator: the new final sentences, then the whole tail."""

    source: str
    segments: list[Segment]
    last: bool = False
    steadiness: int = DEFAULT_STEADINESS


State = TypeVar("State", bound=BaseModel)
Input = TypeVar("Input", bound=BaseModel)


@dataclass
class Turn(Generic[State, Input]):
    """One session's turn in a stage. The shell stores all that the core sets in one atomic step."""

    state: State | None
    """None before the session's first message and after its last."""
    messages: Sequence[Input]
    """All that waited, oldest first; none if only a timer is due."""
    caught_up: bool = True
    """Whether no further message waits, so that an absence of messages means silence."""
    wake_at: float | None = None
    forward: Segments | None = None
    events: list[Captions | Error | Done] = field(default_factory=list)
    records: list[WordRecord] = field(default_factory=list)
    histogram: Counter[str] = field(default_factory=Counter)


class Core(Protocol[State, Input]):
    """A stage without its I/O."""

    stage: Stage
    state_type: type[State]
    input_type: type[Input]

    def process(self, turns: Sequence[Turn[State, Input]], clock: Clock) -> None: ...
