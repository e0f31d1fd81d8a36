"""What the translator remembers of a session. Its size does not grow with the talk."""

from pydantic import BaseModel, Field

from decalage.latency.timeline import Timeline
from decalage.protocol.events import Sentence
from decalage.protocol.stages import Segments
from decalage.translator.jobs import Part, Translation
from decalage.translator.steady import Screen


class Draft(Translation):
    terms: dict[str, str] = Field(default_factory=dict)
    is_finished: bool = False
    """Whether it is ready to be the final, should its source stay as it is."""


class Track(BaseModel):
    """One target of one session."""

    timeline: Timeline
    drafts: dict[int, Draft] = {}
    """The tail's translations, by sentence index."""
    tail: list[Sentence] = []
    """As it is shown."""
    screen: Screen = Screen()
    context: list[Part] = []
    """The first pass of the last final sentences."""
    context_source: str = ""
    waiting: list[Sentence] = []
    """The whole of the tail, of which `tail` may hold back some."""


class Tracks(BaseModel):
    targets: dict[str, Track] = {}
    untranslated: Timeline
    """Times the sentences that have no target."""
    put_off: Segments | None = None
    """What was too much for one batch."""
    steadiness: int = 0
