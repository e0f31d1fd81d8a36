"""Plays a recording through the cores that serve, on a simulated clock."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from decalage.formats.recording import Recorded
from decalage.protocol.events import Captions
from decalage.protocol.messages import Configure, End, Hypothesis
from decalage.protocol.stages import Segments, Turn
from decalage.segmenter.local import LocalSession
from decalage.segmenter.punctuator import Punctuator
from decalage.translator.core import Translator
from decalage.translator.state import Tracks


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
    steadiness: int | None = None,
) -> Punctuated:
    session = LocalSession(load, source, targets)
    session.send(Configure(steadiness=steadiness))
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
    histogram: Counter[str] = field(default_factory=Counter)
    cpu_s: float = 0.0
    finals: list[list[str]] = field(default_factory=list)
    last_drafts: list[list[str]] = field(default_factory=list)
    """What each sentence's translation was just before it became final, held back or not."""

    def add(self, outputs: Sequence[tuple[float, Segments]], translator: Translator) -> None:
        """Translate every update of one talk into its one target."""
        self.finals.append([])
        self.last_drafts.append([])
        turn = Turn[Tracks, Segments](None, [])
        began = time.process_time()
        for at, output in outputs:
            while turn.wake_at is not None and turn.wake_at < at:
                turn = self._turn(translator, turn.state, [], turn.wake_at)
            turn = self._turn(translator, turn.state, [output], at)
        while turn.wake_at is not None:
            turn = self._turn(translator, turn.state, [], turn.wake_at)
        self.cpu_s += time.process_time() - began

    def _turn(
        self, translator: Translator, state: Tracks | None, messages: list[Segments], now: float
    ) -> Turn[Tracks, Segments]:
        tracks = state.targets.values() if state else ()
        drafts = {sentence.index: sentence.text for track in tracks for sentence in track.waiting}
        turn = Turn(state, messages, histogram=self.histogram)
        translator.process([turn], lambda: now)
        for event in (event for event in turn.events if isinstance(event, Captions)):
            finals = [sentence for sentence in event.sentences if sentence.final]
            self.finals[-1] += [sentence.text for sentence in finals]
            self.last_drafts[-1] += [drafts.get(each.index, each.text) for each in finals]
        return turn
