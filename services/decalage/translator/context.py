"""Which sentences the second pass sees, and how far away each of their tokens is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decalage.models.runtime import Ints

SENTENCES = 16
# Of those, this many are later ones when the whole document is known.
LATER_SENTENCES = 4
MAX_CONTEXT_TOKENS = 512
# Distances are stored from zero up. This one, the sentence's own, is never attended to.
UNSEEN = SENTENCES


class Window(NamedTuple):
    """A run of tokens, counted through all of the sentences laid end to end."""

    span: slice
    distances: Ints


def windows(lengths: Sequence[int], *, both_sides: bool) -> list[Window]:
    """The window of each sentence of one document, given the sentences' lengths in tokens."""
    later = LATER_SENTENCES if both_sides else 0
    starts = np.cumsum([0, *lengths]).tolist()
    sentence_of = np.repeat(np.arange(len(lengths)), lengths)
    found = []
    for at in range(len(lengths)):
        start = starts[max(0, at - SENTENCES + later)]
        stop = starts[min(len(lengths), at + 1 + later) if later else at]
        stop = min(stop, starts[at] + MAX_CONTEXT_TOKENS // 2)
        start = max(start, stop - MAX_CONTEXT_TOKENS)
        found.append(Window(slice(start, stop), sentence_of[start:stop] - at + UNSEEN))
    return found
