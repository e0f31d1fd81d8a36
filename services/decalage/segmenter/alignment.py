"""Finds, in a later hypothesis, the words that the server has already made final."""

from collections.abc import Sequence

from rapidfuzz.distance import Indel, LCSseq, Levenshtein

# Only the end of the forced words is aligned; a recogniser may have added or dropped this many.
ANCHOR_WORDS = 48
# Two spellings this alike are one word revised.
ALIKE = 0.6


def overlap(forced: Sequence[str], incoming: Sequence[str]) -> int:
    """How many of the first `incoming` words are the `forced` ones again, perhaps revised."""
    shorter = min(len(forced), len(incoming))
    if forced[:shorter] == incoming[:shorter]:
        return shorter
    skipped = max(0, shorter - ANCHOR_WORDS)
    old = forced[skipped : skipped + 2 * ANCHOR_WORDS]
    new = incoming[skipped : skipped + 2 * ANCHOR_WORDS]

    def misfit(cut: int) -> tuple[int, float]:
        likeness = Indel.normalized_similarity(old[-1], new[cut - 1], score_cutoff=ALIKE)
        return Levenshtein.distance(old, new[:cut]), -likeness

    cut = min(range(1, len(new) + 1), key=misfit)
    if _same_speech(old, new[:cut]):
        return skipped + cut
    # Only their beginning has come again, or else the recogniser has started afresh.
    return len(incoming) if len(new) < len(old) and _same_speech(old[: len(new)], new) else 0


def _same_speech(old: Sequence[str], new: Sequence[str]) -> bool:
    return 2 * LCSseq.similarity(old, new) > len(old)


def remaining(forced: list[str], incoming: list[str], repeated: int, finals: int) -> list[str]:
    """The forced words that the recogniser still holds, after its `finals` first words."""
    if finals > repeated:
        return []
    if not repeated:
        return forced
    is_whole = incoming[-1] == forced[-1] and incoming != forced[:repeated]
    is_beginning = repeated == len(incoming) and not is_whole
    return incoming[finals:repeated] + (forced[repeated:] if is_beginning else [])
