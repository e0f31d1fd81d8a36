"""Where text is best broken: into lines, into cues, or into given shares."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise
from unicodedata import east_asian_width

from decalage.protocol.words import find_words, has_han

LINE_COLUMNS = 42
# A Han character takes two columns, so this is 18 of them.
WIDE_LINE_COLUMNS = 36
_WIDE_LANGUAGES = ("zh", "ja", "ko")

# What it costs to break between two words.
_AT_SENTENCE, _AT_CLAUSE, _BEFORE_LINK, _ANYWHERE, _AFTER_LINK, _NEVER = 0, 1, 3, 8, 16, 10_000
# And what each cue costs, and a nearly empty line.
_CUE_COST, _RAGGED_COST = 8, 8
# Words that open a clause or a phrase, and words that lean on the next one.
_LINKS = frozenset(
    "and but or because that which who when where while if so until than to in on for with from "
    "about und aber oder weil dass wenn als wie um ob mit für von über auf bei nach zu "
    "et mais ou parce que qui quand si pour dans avec sur à "
    "și dar sau că care când pentru cu în".split()
)
_LEANING = _LINKS | frozenset(
    "a an the of my your our their his its i we mr. mrs. ms. dr. prof. "
    "der die das den dem des ein eine einen einem einer im am zum zur "
    "le la les un une du de au aux o".split()
)
# Chinese does not show where its words end, but few go on after one of these.
_PARTICLES = frozenset("的了们們吗嗎呢吧着")
_NUMBER = re.compile(
    r"[^\w\s]?\d(?:[\d.,:/]*\d)?|[零〇一二两三四五六七八九十百千万亿点]"
    r"|(?:(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|point"
    r"|(?:thir|four|for|fif|six|seven|eigh|nine)(?:teen|ty)|twenty|hundred|thousand"
    r"|deux|trois|quatre|cinq|sept|huit|neuf|dix|vingts?|(?:tre|quara|cinqua|soixa)nte|cents?|mille"
    r"|[mb]illi(?:on|ard)(?:s|en?)?|trillion)-?)+"
)
_UNITS = frozenset("% ‰ € $ £ ° °c °f percent prozent".split())
_MARKS = ".,;:!?…。，、；：！？"


def columns(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in text)


def line_columns(language: str) -> int:
    return WIDE_LINE_COLUMNS if language in _WIDE_LANGUAGES else LINE_COLUMNS


class _Text:
    """Words, each with the space before it, and what it costs to break before each."""

    def __init__(self, text: str) -> None:
        found = list(find_words(text))
        self.words = [word if attached else f" {word}" for word, attached in found]
        self.edges = [0, *accumulate(map(columns, self.words))]
        pairs = pairwise(found)
        self.costs = [0, *(_cost(a.lower(), b.lower(), joined) for (a, _), (b, joined) in pairs), 0]

    def between(self, first: int, last: int) -> str:
        return "".join(self.words[first:last]).lstrip()


def _cost(before: str, after: str, attached: bool) -> int:
    next_word = after.rstrip(_MARKS)
    if not next_word.strip("»”)") or before in ("«", "€", "$", "£"):
        return _NEVER
    if (next_word in _UNITS or _NUMBER.fullmatch(next_word)) and _NUMBER.fullmatch(before):
        return _NEVER
    if before in _LEANING:
        return _AFTER_LINK
    if (mark := before.rstrip("\"'”’»)」")[-1:]) and mark in _MARKS:
        # "3. Oktober" and "U.S. Army" are no sentence ends, and sentences have cues of their own.
        return _ANYWHERE if mark == "." else _AT_SENTENCE if mark in "!?…。！？" else _AT_CLAUSE
    if before in ("–", "—", "--") or (not attached and has_han(before) and has_han(after)):
        return _AT_CLAUSE
    return _BEFORE_LINK if after in _LINKS or before in _PARTICLES else _ANYWHERE


def cues_of(text: str, language: str) -> list[list[str]]:
    """The text as cues of one or two lines. Only a single word can be wider than a line."""
    width = line_columns(language)
    if columns(text) <= width:
        return [[" ".join(text.split())]] if text.strip() else []
    laid = _Text(text)
    edges, count = laid.edges, len(laid.words)
    # The cheapest way for the first n words to end a cue, or its first line: cost, and whence.
    ends: list[tuple[float, int, bool]] = [(0.0, 0, False)]
    halves: list[tuple[float, int]] = [(float("inf"), 0)]
    for last in range(1, count + 1):
        alone = second = (float("inf"), 0)
        for first in range(min(bisect_left(edges, edges[last] - width - 1), last - 1), last):
            used = edges[last] - edges[first] - laid.words[first].startswith(" ")
            if used <= width or first == last - 1:
                ragged = _RAGGED_COST * (max(0, width - used) / width) ** 2
                alone = min(alone, (ends[first][0] + _CUE_COST + ragged, first))
                second = min(second, (halves[first][0] + ragged, first))
        halves.append((alone[0] + laid.costs[last], alone[1]))
        cost, first = min(alone, second)
        ends.append((cost + 3 * laid.costs[last], first, second < alone))
    cues, last = [], count
    while last:
        _, first, has_two_lines = ends[last]
        stops = [halves[first][1], first, last] if has_two_lines else [first, last]
        cues.append([laid.between(*span) for span in pairwise(stops)])
        last = stops[0]
    return cues[::-1]


def share_out(text: str, shares: Sequence[int]) -> list[str]:
    """The text in pieces of about these proportions. Too few words leave the last ones empty."""
    if len(shares) == 1:
        return [text]
    laid = _Text(text)
    count, stops = len(laid.words), [0]
    columns_per_share = laid.edges[-1] / (sum(shares) or 1)
    for index, share in enumerate(accumulate(shares[:-1]), 1):
        aim = share * columns_per_share
        low = min(stops[-1] + 1, count)
        high = max(low, count - (len(shares) - index))
        near = min(max(bisect_left(laid.edges, aim), low), high)
        choices = range(max(low, near - 8), min(high, near + 8) + 1)
        stops.append(min((laid.costs[i] + abs(laid.edges[i] - aim) / 2, i) for i in choices)[1])
    return [laid.between(*span) for span in pairwise([*stops, count])]


def lines_of(text: str, language: str) -> list[str]:
    """The text of one cue in two lines at most, however long they then are."""
    cues = cues_of(text, language)
    return cues[0] if len(cues) == 1 else [line for line in share_out(text, [1, 1]) if line]
