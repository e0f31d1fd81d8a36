"""Gives changed words their scores, and shares the punctuator among sessions when time is short."""

from collections.abc import Sequence

from rapidfuzz.distance import Prefix

from decalage.protocol.stages import Clock
from decalage.segmenter.labels import Case, bare
from decalage.segmenter.punctuator import Punctuator, Score
from decalage.segmenter.state import Owed, Talk

# A batch scores this many sessions at a time, for this long. The rest go first in the next one.
SESSIONS_AT_ONCE = 3
SCORING_S = 0.05
_UNMARKED = Score((0.0, -20.0, -20.0, -20.0), Case.LOWER)


def rescore(talks: Sequence[Talk], punctuator: Punctuator, clock: Clock) -> None:
    """Score the words that changed and those that could see them; an unchanged resend is free."""
    began = clock()
    for talk in talks:
        _guess(talk, began)
    waiting = sorted(((t.owed, t) for t in talks if t.owed), key=lambda each: each[0].since)
    for at in range(0, len(waiting), SESSIONS_AT_ONCE):
        if at and clock() - began >= SCORING_S:
            break
        _score(waiting[at : at + SESSIONS_AT_ONCE], punctuator)


def _guess(talk: Talk, now: float) -> None:
    """Give changed words scores that will do for a draft, and note that real ones are owed."""
    words = [bare(word.text) for word in talk.words]
    if words == talk.scored:
        return
    unchanged = Prefix.similarity(words, talk.scored)
    if len(talk.scores) > len(talk.committed):  # the last mark was scored with no word after it
        talk.scores[-1] = _UNMARKED._replace(case=talk.scores[-1].case)
    known = dict(zip(talk.scored[unchanged:], talk.scores[unchanged:], strict=True))
    talk.scores[unchanged:] = [known.get(word, _UNMARKED) for word in words[unchanged:]]
    owed = talk.owed or Owed(now, unchanged)
    talk.scored, talk.owed = words, Owed(owed.since, min(owed.unchanged, unchanged))


def _score(waiting: Sequence[tuple[Owed, Talk]], punctuator: Punctuator) -> None:
    requests, firsts = [], []
    for owed, talk in waiting:
        before = [bare(text) for text in talk.history]
        first = max(0, len(before) + owed.unchanged - punctuator.rule.max_wait_words)
        left = max(0, first - punctuator.history_words)
        requests.append(((before + talk.scored)[left:], first - left))
        firsts.append(first - len(before))
    for (_, talk), first, scores in zip(
        waiting, firsts, punctuator.score_all(requests), strict=True
    ):
        kept = max(first, len(talk.committed))
        talk.scores[kept:], talk.owed = scores[kept - first :], None
