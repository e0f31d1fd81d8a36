"""The translator: source sentences in, each target's captions and word timings out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

from rapidfuzz.distance import Prefix

from decalage.latency.timeline import Timeline
from decalage.protocol.events import Captions, Done, Sentence
from decalage.protocol.glossary import translations_of
from decalage.protocol.messages import FINALS_ONLY
from decalage.protocol.stages import Clock, Segment, Segments, Stage, Turn
from decalage.translator.context import SENTENCES
from decalage.translator.documents import Translating
from decalage.translator.jobs import Job, Part, Passage
from decalage.translator.state import Draft, Track, Tracks
from decalage.translator.steady import LEVELS, Level, words_of

# A session's finals past this many words wait for the next batch, so that others' drafts need not.
BATCH_WORDS = 128
# A final whose source has waited this long goes out as the first pass left it.
DEADLINE_S = 5.0
# Once this many words follow a sentence, its end seldom moves, and both passes finish it.
FINISHED_AFTER_WORDS = 4
# A worker is crowded when this many sessions share a batch, and their drafts take this long.
CROWDED_SESSIONS = 4
CROWDED_S = 0.1
# It stays so for this long, since small batches come between the large ones.
STAYS_CROWDED_S = 2.0


@dataclass
class _Line:
    """One sentence in one target, on its way through a batch."""

    segment: Segment
    source: str
    draft: Draft | None = None
    job: Job | None = None
    finishes: bool = False


@dataclass
class _Plan:
    turn: Turn[Tracks, Segments]
    state: Tracks
    taken: Segments | None
    """None if only time has passed."""
    lines: dict[str, list[_Line]]

    @property
    def level(self) -> Level:
        return LEVELS[min(self.state.steadiness, len(LEVELS) - 1)]


class Translator:
    stage: Stage = "translator"
    state_type = Tracks
    input_type = Segments

    def __init__(self, engine: Translating, passes: int = 2) -> None:
        self._engine = engine
        self._passes = passes
        self._crowded_until = 0.0

    def process(self, turns: Sequence[Turn[Tracks, Segments]], clock: Clock) -> None:
        """Translate what has changed in all of the sessions, as one batch for each pass."""
        started = clock()
        plans = [_plan(turn) for turn in turns if turn.state or turn.messages]
        asked = [
            # With no second pass, a finished sentence needs the first again, at the finals' bias.
            (line, line.job if self._passes == 2 else replace(line.job, known=None))
            for plan in plans
            for lines in plan.lines.values()
            for line in lines
            if line.job
        ]
        for (line, job), first in zip(
            asked, self._engine.translate([job for _, job in asked]), strict=True
        ):
            line.draft = Draft(**dict(first), terms=dict(job.terms), is_finished=line.finishes)
        if self._passes == 2:
            self._revise(plans, started, clock())
        work = (started, clock())
        for plan in plans:
            _publish(plan, work)

    def _revise(self, plans: Sequence[_Plan], started: float, now: float) -> None:
        if len(plans) >= CROWDED_SESSIONS and now - started >= CROWDED_S:
            self._crowded_until = now + STAYS_CROWDED_S
        is_crowded = now < self._crowded_until
        passages, revised = [], []
        for plan in plans:
            for target, lines in plan.lines.items():
                track = plan.state.targets[target]
                earlier, source = track.context, track.context_source
                for (language, is_due), run in groupby(
                    lines, lambda x: (x.source, _is_due(x, now))
                ):
                    own = list(run)
                    drafts = [line.draft for line in own if line.draft]
                    earlier, source = earlier if language == source else [], language
                    if is_due:
                        shown = [line.job.shown for line in own if line.job]
                        bias = plan.level.final_bias
                        passages.append(Passage(drafts, earlier, None, shown, bias, is_crowded))
                        revised.append(drafts)
                    earlier = _extended(earlier, drafts)
        for drafts, seconds in zip(revised, self._engine.revise(passages), strict=True):
            for draft, second in zip(drafts, seconds, strict=True):
                draft.text, draft.tokens, draft.pass_ = second.text, second.tokens, second.pass_


def _is_due(line: _Line, now: float) -> bool:
    """Whether the second pass is to run on it now."""
    spans = line.segment.times[-1].spans if line.segment.times else {}
    is_late = "segmenter" in spans and now - spans["segmenter"].left > DEADLINE_S
    return line.job is not None and line.finishes and not is_late


def _extended(context: list[Part], drafts: Sequence[Draft]) -> list[Part]:
    return [*context, *(part for draft in drafts for part in draft.parts)][-SENTENCES:]


def _plan(turn: Turn[Tracks, Segments]) -> _Plan:
    state = turn.state or Tracks(untranslated=Timeline(language=turn.messages[0].source))
    waiting = [*([state.put_off] if state.put_off else []), *turn.messages]
    if not waiting:
        return _Plan(turn, state, None, {})
    taken, state.put_off = _share(_merged(waiting))
    state.steadiness = taken.steadiness
    for target in (target for segment in taken.segments for target in segment.targets):
        if target not in state.targets:
            state.targets[target] = Track(timeline=Timeline(language=target))
    plan = _Plan(turn, state, taken, {})
    segments = [s for s in taken.segments if s.sentence.final or taken.steadiness < FINALS_ONLY]
    after = [*accumulate(s.sentence.words for s in reversed(segments))][::-1][1:]
    for target, track in state.targets.items():
        plan.lines[target] = [
            _line(segment, later, track, segment.source or taken.source, plan.level)
            for segment, later in zip(segments, [*after, 0], strict=False)
            if target in segment.targets
        ]
    return plan


def _merged(waiting: Sequence[Segments]) -> Segments:
    """All of the finals and the last tail: earlier drafts are already out of date."""
    finals = [
        segment.model_copy(update={"source": segment.source or message.source})
        for message in waiting[:-1]
        for segment in message.segments
        if segment.sentence.final
    ]
    return waiting[-1].model_copy(update={"segments": finals + waiting[-1].segments})


def _share(merged: Segments) -> tuple[Segments, Segments | None]:
    """This batch's part, and the rest. A whole text, which has no times, comes already cut up."""
    words = 0
    for at, segment in enumerate(merged.segments):
        if words >= BATCH_WORDS and segment.sentence.final:
            now = {"segments": merged.segments[:at], "last": False}
            later = {"segments": merged.segments[at:]}
            return merged.model_copy(update=now), merged.model_copy(update=later)
        words += len(segment.times)
    return merged, None


def _line(segment: Segment, later_words: int, track: Track, source: str, level: Level) -> _Line:
    sentence, target = segment.sentence, track.timeline.language
    if source == target:
        return _Line(segment, source)
    terms = translations_of(segment.terms, target)
    finishes = sentence.final or later_words >= FINISHED_AFTER_WORDS
    for known in track.drafts.values():
        is_same = known.source_text == sentence.text and known.terms == terms
        if is_same and (known.is_finished or not finishes):
            return _Line(segment, source, known)
    previous = track.drafts.get(sentence.index)
    job = Job(
        sentence.text,
        source,
        target,
        previous.tokens if previous else (),
        next((each.text for each in track.tail if each.index == sentence.index), ""),
        level.final_bias if finishes else level.draft_bias,
        terms,
        is_open=not (sentence.final or later_words or sentence.text[-1] in ".?!。？！"),
        known=previous if previous and not previous.is_finished else None,
    )
    return _Line(segment, source, job=job, finishes=finishes)


def _publish(plan: _Plan, work: tuple[float, float]) -> None:
    turn, state, taken = plan.turn, plan.state, plan.taken
    wakes = [work[1]] if state.put_off else []
    for target, track in state.targets.items():
        lines = plan.lines.get(target, [])
        whole = _remember(track, lines) if taken else track.waiting
        heard = max((x.segment.position + x.segment.sentence.words for x in lines), default=0)
        # The transcript comes this way after a change of source, and is never held back.
        is_held = state.steadiness < FINALS_ONLY and any(
            each.pass_ is not None for each in whole or track.tail
        )
        hold_s = plan.level.hold_s if is_held else 0.0
        sentences = track.screen.show(whole, track.tail, heard, work[1], hold_s)
        before, now = words_of(track.tail), words_of(sentences)
        finals = [sentence for sentence in sentences if sentence.final]
        done = [(line.segment, sentence.text) for line, sentence in zip(lines, whole, strict=False)]
        turn.records += track.timeline.publish(done, work, turn.histogram, len(now))
        if sentences != track.tail:
            turn.events.append(Captions(language=target, sentences=sentences))
            track.tail = sentences[len(finals) :]
            turn.histogram["erased_words"] += len(before) - Prefix.similarity(before, now)
            turn.histogram["final_words"] += len(words_of(finals))
        wakes += filter(None, [track.screen.due(track.tail, hold_s)])
    if taken:
        plain = [(s, s.sentence.text) for s in taken.segments if not s.targets]
        turn.records += state.untranslated.publish(plain, None, turn.histogram)
    turn.state, turn.wake_at = state, min(wakes, default=None)
    if taken and taken.last:
        turn.state, turn.wake_at = None, None
        turn.events.append(Done())


def _remember(track: Track, lines: list[_Line]) -> list[Sentence]:
    """Keep the drafts and the context, and return the lines as they would be shown in full."""
    sentences, track.drafts = [], {}
    for line in lines:
        source, draft = line.segment.sentence, line.draft
        if not draft:
            sentences.append(source)
            continue
        text, made_by = draft.text, draft.pass_
        if source.final:
            earlier = track.context if track.context_source == line.source else []
            track.context, track.context_source = _extended(earlier, [draft]), line.source
        else:
            track.drafts[source.index], made_by = draft, 1 if made_by else 0
            # A model rounds off an unfinished sentence with a full stop.
            text = text.rstrip(".。") if source.text[-1].isalnum() else text
        sentences.append(source.model_copy(update={"text": text, "pass_": made_by}))
    track.waiting = [sentence for sentence in sentences if not sentence.final]
    return sentences
