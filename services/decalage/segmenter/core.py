"""The segmenter: hypotheses in, punctuated sentences out."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager

from decalage.protocol.codes import Code
from decalage.protocol.events import Captions, Error, Sentence
from decalage.protocol.stages import Clock, Open, Segment, Segments, Stage, Turn, Update
from decalage.protocol.timings import Span, WordTimes
from decalage.segmenter import intake
from decalage.segmenter.punctuator import Punctuator
from decalage.segmenter.scoring import rescore
from decalage.segmenter.sentences import Cutter
from decalage.segmenter.state import Talk, from_position, setting_at
from decalage.segmenter.style import Style, style_of

HISTORY_WORDS = 48
# A session with more words waiting takes several turns, so that it holds up no other for long.
TURN_WORDS = 384
# How often a session looks whether its punctuator has loaded.
LOADING_POLL_S = 0.5

logger = logging.getLogger(__name__)


class Segmenter:
    stage: Stage = "segmenter"
    state_type = Talk
    input_type = Update

    def __init__(self, request: Callable[[str], Future[Punctuator]]) -> None:
        """`request` gives a language's punctuator, which may still be loading."""
        self._request = request

    def process(self, turns: Sequence[Turn[Talk, Update]], clock: Clock) -> None:
        runs = [self._process(turn, clock) for turn in turns]
        talks = defaultdict[Punctuator, list[Talk]](list)
        for cutter in map(next, runs):
            if cutter.punctuator:
                talks[cutter.punctuator].append(cutter.talk)
        for punctuator, own in talks.items():
            rescore(own, punctuator, clock)
        for run in runs:
            next(run, None)

    def _process(self, turn: Turn[Talk, Update], clock: Clock) -> Iterator[Cutter]:
        """Pauses once, for the words of all the sessions to be scored together."""
        started = clock()
        talk = turn.state = turn.state or _begin(turn.messages[0])
        # Applying is cheap, and the model runs once for all of them: that is the merge.
        for update in turn.messages:
            intake.apply(talk, update)
        ready = turn.messages[-1].forwarded if turn.messages else intake.deadline(talk) or started
        # Only a turn with no message proves that none had come by now.
        if not turn.messages and turn.caught_up:
            intake.pass_time(talk, started)

        position, source = talk.position, talk.source
        with _first_words(talk) as has_more:
            cutter, is_loading = self._cutter(talk, turn)
            yield cutter
            self._cut(turn, cutter, Span(0.0, min(ready, started), started, 0.0), clock)
        turn.wake_at = started + LOADING_POLL_S if is_loading else intake.deadline(talk)
        goes_on = (has_more and talk.position > position) or talk.source != source
        if turn.state and (goes_on or talk.owed):
            turn.wake_at = started

    def _cut(self, turn: Turn[Talk, Update], cutter: Cutter, work: Span, clock: Clock) -> None:
        """Publish what has changed."""
        talk, sentences = cutter.talk, list(cutter.sentences())
        talk.seems_finished = cutter.seems_finished()
        tail = [sentence.model_dump_json() for sentence in sentences if not sentence.final]
        is_last = talk.ending and not tail
        has_changed = len(tail) < len(sentences) or tail != talk.tail
        if has_changed or is_last:
            talk.tail = tail
            segments = _segments(talk, sentences, work._replace(left=clock()))
            turn.forward = Segments(
                source=talk.source, segments=segments, last=is_last, steadiness=talk.steadiness
            )
            finals = [sentence for sentence in sentences if sentence.final]
            captions = Captions(language=talk.source, sentences=sentences)
            if has_changed and not talk.has_changed_source:
                turn.events.append(captions)
            _retire(talk, finals)
            if intake.change_source(talk):
                # The tail is in the new language, and is read afresh at once.
                captions.sentences, turn.forward.segments = finals, segments[: len(finals)]
                talk.tail = []
        if is_last:
            turn.state = None

    def _cutter(self, talk: Talk, turn: Turn[Talk, Update]) -> tuple[Cutter, bool]:
        """Decide how to read the words, and say whether a punctuator is still awaited."""
        is_open = not (talk.ending or any(word.before_silence for word in talk.words))
        recent = talk.history + [word.text for word in talk.words]
        finalised = len(talk.history) + talk.finalised
        style = style_of(recent, finalised, on_probation=is_open and not talk.history)
        is_loading = False
        if talk.words and style in (Style.BARE, Style.SHOUTED):
            load = self._request(talk.source)
            is_loading = not load.done()
            if not is_loading and load.exception() is None:
                return Cutter(talk, load.result(), is_shouted=style == Style.SHOUTED), False
            if not is_loading and not talk.warned:
                talk.warned = True
                logger.error("no punctuator for %s: %s", talk.source, load.exception())
                fault = f"no punctuator for {talk.source} could be loaded; see the server's log"
                turn.events.append(Error(code=Code.MODEL_UNAVAILABLE, message=fault))
        talk.forget_scores()
        return Cutter(talk, None, may_commit=not is_loading and style != Style.UNPROVEN), is_loading


@contextmanager
def _first_words(talk: Talk) -> Iterator[bool]:
    """Hide the final words past one turn's share, and all after them. Say whether there are any."""
    if talk.finalised <= TURN_WORDS:
        yield False
        return
    hidden, finalised, ending = talk.words[TURN_WORDS:], talk.finalised - TURN_WORDS, talk.ending
    talk.words, talk.finalised, talk.ending = talk.words[:TURN_WORDS], TURN_WORDS, False
    yield True
    talk.words += hidden
    talk.finalised += finalised
    talk.ending = ending


def _begin(update: Update) -> Talk:
    assert isinstance(update.message, Open), "ingest opens a session before it speaks"
    return Talk(source=update.message.source, opened=update.arrived)


def _segments(talk: Talk, sentences: list[Sentence], work: Span) -> list[Segment]:
    """Pair the sentences with their words' times, adding this turn's `work` to those."""
    segments = []
    start = 0
    for sentence in sentences:
        times = []
        for at in range(start, start + sentence.words):
            spans = talk.times[at].spans
            entered = spans["ingest"].left
            if "segmenter_draft" not in spans:
                spans["segmenter_draft"] = work._replace(entered=entered, ready=entered)
            if sentence.final:
                spans["segmenter"] = work._replace(entered=entered, ready=max(entered, work.ready))
            times.append(
                WordTimes(word=talk.words[at].text, spoken=talk.times[at].spoken, spans=spans)
            )
        position = talk.position + start
        targets = setting_at(talk.targets, position)
        # The translator may still owe this language earlier sentences, so it keeps them in order.
        if talk.has_changed_source and talk.source not in targets:
            targets = [*targets, talk.source]
        terms = talk.glossary_at(position).find(sentence.text)
        segments.append(
            Segment(sentence=sentence, targets=targets, position=position, times=times, terms=terms)
        )
        start += sentence.words
    return segments


def _retire(talk: Talk, finals: list[Sentence]) -> None:
    """Move the final sentences' words onto the history stack."""
    count = sum(sentence.words for sentence in finals)
    talk.history = (talk.history + [word.text for word in talk.words[:count]])[-HISTORY_WORDS:]
    for per_word in (talk.words, talk.committed, talk.scores, talk.scored, talk.times):
        del per_word[:count]
    talk.finalised -= count
    talk.position += count
    talk.index += len(finals)
    talk.targets = from_position(talk.targets, talk.position)
    talk.glossaries = from_position(talk.glossaries, talk.position)
