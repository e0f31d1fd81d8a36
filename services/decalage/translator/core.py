"""The translator: source sentences in, each target's captions and word timings out."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from decalage.latency.timeline import Timeline
from decalage.protocol.events import Captions, Done, Sentence
from decalage.protocol.stages import Clock, Segment, Segments, Stage, Turn
from decalage.translator.engine import Engine, Job, Translation

# A shown token stands in a draft unless another's logit is higher by more than this.
DRAFT_BIAS = 1.0


class Track(BaseModel):
    """One target of one session."""

    timeline: Timeline
    drafts: dict[int, Translation] = {}
    """The tail's translations, by sentence index."""
    tail: list[Sentence] = []


class Tracks(BaseModel):
    targets: dict[str, Track] = {}
    untranslated: Timeline
    """Times the sentences that have no target."""


@dataclass
class _Line:
    """One sentence in one target, on its way through a batch."""

    segment: Segment
    translation: Translation | None = None
    job: Job | None = None


class Translator:
    stage: Stage = "translator"
    state_type = Tracks
    input_type = Segments

    def __init__(self, engine: Engine, draft_bias: float = DRAFT_BIAS) -> None:
        self._engine = engine
        self._draft_bias = draft_bias

    def process(self, turns: Sequence[Turn[Tracks, Segments]], clock: Clock) -> None:
        """Translate what has changed in all of the sessions, as one batch."""
        started = clock()
        plans = []
        for turn in turns:
            merged = _merge(turn.messages)
            state = turn.state or Tracks(untranslated=Timeline(language=merged.source))
            plans.append((turn, state, merged, self._plan(state, merged)))
        jobs = [
            (line, line.job)
            for *_, plan in plans
            for lines in plan.values()
            for line in lines
            if line.job
        ]
        translations = self._engine.translate([job for _, job in jobs])
        for (line, _), translation in zip(jobs, translations, strict=True):
            line.translation = translation

        work = (started, clock())
        for turn, state, merged, plan in plans:
            for target, lines in plan.items():
                _publish(turn, state.targets[target], lines, work)
            plain = [(s, s.sentence.text) for s in merged.segments if not s.targets]
            turn.records += state.untranslated.publish(plain, None, turn.histogram)
            turn.state = None if merged.last else state
            if merged.last:
                turn.events.append(Done())

    def _plan(self, state: Tracks, merged: Segments) -> dict[str, list[_Line]]:
        for target in (target for segment in merged.segments for target in segment.targets):
            if target not in state.targets:
                state.targets[target] = Track(timeline=Timeline(language=target))
        return {
            target: [
                self._line(segment, track, merged.source, target)
                for segment in merged.segments
                if target in segment.targets
            ]
            for target, track in state.targets.items()
        }

    def _line(self, segment: Segment, track: Track, source: str, target: str) -> _Line:
        sentence = segment.sentence
        for known in track.drafts.values():
            if known.source_text == sentence.text and not (sentence.final and known.swayed):
                return _Line(segment, known)
        previous = track.drafts.get(sentence.index)
        bias = 0.0 if sentence.final else self._draft_bias
        job = Job(sentence.text, source, target, previous.tokens if previous else (), bias)
        return _Line(segment, job=job)


def _merge(waiting: Sequence[Segments]) -> Segments:
    """All of the finals and the last tail: earlier drafts are already out of date."""
    finals = [s for message in waiting[:-1] for s in message.segments if s.sentence.final]
    return waiting[-1].model_copy(update={"segments": finals + waiting[-1].segments})


def _publish(
    turn: Turn[Tracks, Segments], track: Track, lines: list[_Line], work: tuple[float, float]
) -> None:
    sentences, track.drafts = [], {}
    for line in lines:
        assert line.translation is not None
        source, text = line.segment.sentence, line.translation.text
        if not source.final:
            track.drafts[source.index] = line.translation
            # The model rounds off an unfinished sentence with a full stop.
            if source.text[-1].isalnum():
                text = text.rstrip(".")
        sentences.append(source.model_copy(update={"text": text, "pass_": line.translation.pass_}))
    shown = [(line.segment, sentence.text) for line, sentence in zip(lines, sentences, strict=True)]
    turn.records += track.timeline.publish(shown, work, turn.histogram)
    if sentences != track.tail:
        turn.events.append(Captions(language=track.timeline.language, sentences=sentences))
        track.tail = [sentence for sentence in sentences if not sentence.final]
