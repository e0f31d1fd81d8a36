"""What the segmenter remembers of a session. Its size does not grow with the talk."""

from typing import NamedTuple, TypeVar

from pydantic import BaseModel

from decalage.protocol.glossary import Finder, finder_for
from decalage.protocol.messages import DEFAULT_STEADINESS
from decalage.protocol.timings import WordTimes
from decalage.segmenter.labels import Mark
from decalage.segmenter.punctuator import Score

Setting = TypeVar("Setting")


class Word(BaseModel):
    text: str
    start: float
    end: float
    start_is_measured: bool = False
    end_is_measured: bool = False
    """Whether the recogniser gave that time; only then is a gap a pause."""
    attached: bool = False
    """Whether it came with no space before it."""
    speaker: str | None = None
    since: float = 0.0
    """Since when it and the words before it have stood unrevised."""
    before_silence: bool = False

    def pause_until(self, following: "Word") -> float:
        measured = self.end_is_measured and following.start_is_measured
        return following.start - self.end if measured else 0.0


class Owed(NamedTuple):
    """Scores that the punctuator has not had time for."""

    since: float
    unchanged: int
    """How many words are as it last saw them."""


class Talk(BaseModel):
    source: str
    targets: dict[int, list[str]] = {}
    """The targets of the sentences that start at or after each position."""
    glossaries: dict[int, str] = {0: "[]"}
    """Likewise, in JSON."""
    sources: dict[int, str] = {}
    """Changes of `source` that wait for the words before them to become final."""
    has_changed_source: bool = False
    steadiness: int = DEFAULT_STEADINESS

    history: list[str] = []
    """The history stack: the last words of the final sentences, as they came."""
    words: list[Word] = []
    """The open sentence and all after it: finalised words, then flexible ones."""
    finalised: int = 0
    committed: list[Mark] = []
    """The settled marks of the first `words`."""
    scores: list[Score] = []
    scored: list[str] = []
    """The bare words to which `scores` belong."""
    owed: Owed | None = None
    """While there is any, the last scores are guesses, and nothing is committed."""
    times: list[WordTimes] = []
    """For every position that has ever arrived, from the first of `words` on."""
    position: int = 0
    index: int = 0
    """Of the first word, and of its sentence."""
    tail: list[str] = []
    """The non-final sentences last published, as JSON."""

    forced: list[str] = []
    """Bare words that the server made final and the recogniser still holds as flexible."""
    forced_are_stale: bool = False
    """Whether its last hypothesis had none of them."""
    stream: str = ""
    opened: float
    stream_opened: float = 0.0
    audio_offset: float | None = None
    """Added to this stream's audio times; set by the first that it gives."""
    audio_end: float = 0.0
    """Where the last finalised word ended."""
    speaker: str | None = None
    changed: float = 0.0
    """When the words last changed."""
    seems_finished: bool = False
    ending: bool = False
    warned: bool = False

    def forget_scores(self) -> None:
        self.committed, self.scores, self.scored, self.owed = [], [], [], None

    def glossary_at(self, position: int) -> Finder:
        return finder_for(setting_at(self.glossaries, position))


def setting_at(settings: dict[int, Setting], position: int) -> Setting:
    return settings[max(start for start in settings if start <= position)]


def from_position(settings: dict[int, Setting], position: int) -> dict[int, Setting]:
    """Without those that no later sentence has."""
    later = {start: setting for start, setting in settings.items() if start > position}
    return {position: setting_at(settings, position), **later}
