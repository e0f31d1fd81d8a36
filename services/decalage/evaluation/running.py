"""Plays a recording through the cores that serve, on a simulated clock."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rapidfuzz.distance import Prefix

from decalage.ingest.recording import Recorded
from decalage.protocol.events import Captions
from decalage.protocol.messages import End, Hypothesis
from decalage.protocol.stages import Segments, Turn
from decalage.protocol.words import split_words
from decalage.segmenter.local import LocalSession
from decalage.segmenter.punctuator import Punctuator
from decalage.translator.core import Tracks, Translator


@dataclass
class Punctuated:
    outputs: list[tuple[float, Segments]] = field(default_factory=list)
    waits: list[int] = field(default_factory=list)
    """For each word, how many later ones had come when its mark was committed."""
    cpu_s: float = 0.0


def run_segmenter(
    recording: Sequence[Recorded],
    load: Callable[[str], Punctuator],
    source: str,
    targets: Sequence[str],
) -> Punctuated:
    session = LocalSession(load, source, targets)
    result = Punctuated()
    messages: list[tuple[Hypothesis | End, float]] = [(line, line.at) for line in recording]
    began = time.process_time()
    heard = 0
    for message, at in [*messages, (End(), recording[-1].at if recording else 0.0)]:
        result.outputs += session.send(message, at)
        committed = heard
        if talk := session.state:
            heard, committed = talk.position + len(talk.words), talk.position + len(talk.committed)
        result.waits += [heard - word - 1 for word in range(len(result.waits), committed)]
    result.cpu_s = time.process_time() - began
    return result


@dataclass
class Captioned:
    erased_words: int = 0
    """Deleted from the end of the shown text to make way for later captions."""
    final_words: int = 0
    histogram: Counter[str] = field(default_factory=Counter)
    cpu_s: float = 0.0

    def add(self, outputs: Sequence[tuple[float, Segments]], translator: Translator) -> None:
        """Translate every update of one talk into its one target."""
        state: Tracks | None = None
        tail: list[str] = []
        began = time.process_time()
        for at, output in outputs:
            turn = Turn(state, [output], histogram=self.histogram)
            translator.process([turn], at.__float__)
            state = turn.state
            for event in (event for event in turn.events if isinstance(event, Captions)):
                shown = [(w, s.final) for s in event.sentences for w in split_words(s.text)]
                self.erased_words += len(tail) - Prefix.similarity(tail, [w for w, _ in shown])
                tail = [word for word, final in shown if not final]
                self.final_words += len(shown) - len(tail)
        self.cpu_s += time.process_time() - began
