"""Makes a recogniser of whole clips stream: a word is final once two runs in a row agree on it.

This is LocalAgreement (Macháček, Dabre and Bojar, *Turning Whisper into Real-Time Transcription
System*, 2023).
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decalage.protocol.messages import Hypothesis, TimedWord
from decalage.protocol.words import is_unspaced
from decalage.segmenter.alignment import overlap
from decalage.segmenter.labels import bare, has_final_mark

RATE = 16_000
Audio = NDArray[np.float32]
"""Mono samples at `RATE`, from -1 to 1."""

# The last word of a clip may be cut short, and its mark is a guess, unless this much follows it.
QUIET_S = 1.5
# Whisper hears 30 s at a time. Past this length a clip is cut even in the middle of a sentence.
LONG_CLIP_S = 18.0
# In such a clip, words this far from the end are final whether the runs agree or not.
UNSETTLED_S = 5.0
WANDER_S = 0.05
CONTEXT_WORDS = 30


class Heard(NamedTuple):
    text: str
    """With the space before it, if it has one."""
    start: float
    end: float


def is_made_up(passage: Sequence[Heard]) -> bool:
    """Words that nobody said cannot be placed in the sound, so most get no time at all."""
    return 2 * sum(word.end <= word.start for word in passage) > len(passage)


def whole_words(pieces: Sequence[Heard], offset_s: float = 0.0) -> list[Heard]:
    """Whisper gives `3` and `.5`, or `well` and `-known`, as two words."""
    words: list[Heard] = []
    for text, start, end in pieces:
        if words and not text.startswith(" ") and not is_unspaced(words[-1].text + text):
            words[-1] = Heard(words[-1].text + text, words[-1].start, end + offset_s)
        elif text.strip():
            words.append(Heard(text, start + offset_s, end + offset_s))
    return words


def hypothesis(final: Sequence[Heard], partial: Sequence[Heard] = ()) -> Hypothesis:
    def timed(words: Sequence[Heard]) -> list[TimedWord]:
        return [TimedWord(word=text.strip(), start=start, end=end) for text, start, end in words]

    return Hypothesis(final=timed(final), partial=timed(partial))


class Agreement:
    def __init__(self, recognise: Callable[[Audio, str], list[Heard]]) -> None:
        """`recognise` takes a clip and the text before it."""
        self._recognise = recognise
        self._clip: Audio = np.zeros(0, np.float32)
        self._start_s = 0.0
        self._before: list[Heard] = []
        self._final: list[Heard] = []
        """The final words that are still in the clip."""
        self._partial: list[Heard] = []

    def hear(self, audio: Audio) -> Hypothesis:
        self._clip = np.concatenate([self._clip, audio])
        now = self._start_s + len(self._clip) / RATE
        is_long = now - self._start_s > LONG_CLIP_S
        words = self._new_words()
        agreed = 0
        for old, new in zip(self._partial, words, strict=False):
            if bare(old.text.strip()) != bare(new.text.strip()):
                break
            agreed += 1
        if agreed == len(words) > 0 and now - words[-1].end < QUIET_S:
            agreed -= 1
        if is_long:
            agreed = max(agreed, sum(word.end < now - UNSETTLED_S for word in words))
        final, self._partial = words[:agreed], words[agreed:]
        self._final += final
        self._cut(now, is_long)
        return hypothesis(final, self._partial)

    def _new_words(self) -> list[Heard]:
        context = "".join(word.text for word in self._before)
        words = whole_words(self._recognise(self._clip, context), self._start_s)
        if not (self._final and words):
            return words
        old, new = ([bare(word.text.strip()) for word in run] for run in (self._final, words))
        # Word times wander from run to run, so they decide only where the text cannot.
        settled_s = self._final[-1].end
        mostly_before = sum((word.start + word.end) / 2 < settled_s for word in words)
        wholly_before = sum(word.start < settled_s >= word.end - WANDER_S for word in words)
        return words[max(overlap(old, new) or mostly_before, wholly_before) :]

    def _cut(self, now: float, is_long: bool) -> None:
        """Drop the sound of finished sentences, and of silence."""
        ends = [i for i, word in enumerate(self._final, 1) if has_final_mark(word.text.strip())]
        last_s = self._final[-1].end if self._final else self._start_s
        is_quiet = not self._partial and now - last_s > 2 * QUIET_S
        count = len(self._final) if is_long or is_quiet else max(ends, default=0)
        if not (count or is_long or is_quiet):
            return
        done, self._final = self._final[:count], self._final[count:]
        following = (self._final or self._partial)[:1]
        cut_s = max(done[-1].end if done else self._start_s, now - QUIET_S if is_quiet else 0)
        if following:
            cut_s = max((cut_s + following[0].start) / 2, following[0].start - QUIET_S)
        samples = min(max(0, round((cut_s - self._start_s) * RATE)), len(self._clip))
        self._clip, self._start_s = self._clip[samples:], self._start_s + samples / RATE
        self._before = (self._before + done)[-CONTEXT_WORDS:]
