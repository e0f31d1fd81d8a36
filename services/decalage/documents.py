"""Translates a whole file and keeps its shape: its lines, its blank lines, its cues' timing."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise

from decalage.protocol.words import find_words, is_unspaced
from decalage.segmenter.labels import has_final_mark
from decalage.segmenter.style import ends_sentence, is_closing_quote
from decalage.subtitles.breaks import share_out
from decalage.subtitles.cues import Cue, kind_of, read_cues, write_cues

Translate = Callable[[list[str]], list[str]]
"""Sentences in and out, one for one. An empty string separates documents."""
Passage = list[str]
"""Lines or cues across which sentences may run. An empty one separates documents."""

# No editor wraps text wider or narrower than this.
WRAP_COLUMNS = range(30, 133)
# Subtitles without marks end a sentence at such a pause, or after so many words.
PAUSE_S = 2.0
SENTENCE_WORDS = 40


def split_sentences(text: str, language: str) -> list[str]:
    """The sentences of running, punctuated text."""
    return [sentence for sentence, _ in _sentences([text], language)]


def translate_file(
    lines: Sequence[str], source: str, target: str, translate: Translate
) -> list[str]:
    """Translate SRT, WebVTT or plain text. Plain text gives one line for each of its own."""
    kind = kind_of(lines)
    if kind is None:
        return _translate(list(_paragraphs(lines)), source, translate)
    cues = read_cues(lines, kind)
    turns = [turn for cue in cues for turn in cue.turns]
    shown = ""
    for turn, text in zip(turns, _translate(_speech(cues), source, translate), strict=True):
        # A translation with fewer words than its sentence has cues stays on the screen.
        turn.text = shown = text or (shown if turn.text else "")
    return write_cues(lines, cues, kind, target)


def _is_closed(text: str) -> bool:
    return has_final_mark(text.rpartition(" ")[2])


def _paragraphs(lines: Sequence[str]) -> Iterator[Passage]:
    for is_text, group in groupby((line.strip() for line in lines), key=bool):
        block = list(group)
        if not is_text:
            yield from ([] for _ in block)
        elif _is_wrapped(block):
            yield block
        else:
            yield from ([line] for line in block)


def _is_wrapped(block: Sequence[str]) -> bool:
    """Whether these are written sentences that an editor has broken at a margin."""
    width = max(map(len, block))
    broken = [(line, after) for line, after in pairwise(block) if not _is_closed(line)]
    return (
        width in WRAP_COLUMNS
        and not block[0].islower()
        and _is_closed(block[-1])
        and any(after[0].islower() for _, after in broken)
        and all(len(line) + len(after.split()[0]) >= 0.8 * width for line, after in broken)
    )


def _speech(cues: Sequence[Cue]) -> list[Passage]:
    passages: list[Passage] = []
    previous, ended_s, unmarked = "", 0.0, 0
    for cue in cues:
        for turn in cue.turns:
            is_aside = turn.text.startswith(("[", "(", "♪")) or previous.endswith(("]", ")", "♪"))
            is_apart = cue.start_s - ended_s >= PAUSE_S or unmarked >= SENTENCE_WORDS
            if not previous or _is_closed(previous) or is_aside or is_apart or turn.is_new_speaker:
                passages.append([])
                unmarked = 0
            passages[-1].append(turn.text)
            previous, ended_s = turn.text, cue.end_s
            words = turn.text.split()
            unmarked = len(words) + (0 if any(map(has_final_mark, words)) else unmarked)
    return passages


def _sentences(passage: Passage, language: str) -> Iterator[tuple[str, Counter[int]]]:
    """Each sentence, with how many of its characters lie in each piece of the passage."""
    words = [(*found, i) for i, piece in enumerate(passage) for found in find_words(piece)]
    text, shares = [], Counter[int]()
    for (word, attached, piece), (following, _, _) in pairwise([*words, ("", False, 0)]):
        text.append(word if attached else f" {word}")
        shares[piece] += len(text[-1])
        last = text[-2].lstrip() if is_closing_quote(word) and len(text) > 1 else word
        if not following or ends_sentence(last, following, language):
            yield "".join(text).lstrip(), shares
            text, shares = [], Counter()


def _translate(passages: Sequence[Passage], language: str, translate: Translate) -> list[str]:
    """One text for each piece of each passage, and an empty one for each separator."""
    split = [list(_sentences(passage, language)) for passage in passages]
    sources: list[str] = []
    for passage, sentences in zip(passages, split, strict=True):
        sources += [text for text, _ in sentences] if passage else [""]
    translations = iter(translate(sources))
    results: list[str] = []
    for passage, sentences in zip(passages, split, strict=True):
        pieces: list[list[str]] = [[] for _ in passage] or [[next(translations)]]
        for _, shares in sentences:
            parts = share_out(next(translations), list(shares.values()))
            for index, part in zip(shares, parts, strict=True):
                pieces[index].append(part)
        results += map(_join, pieces)
    return results


def _join(sentences: Sequence[str]) -> str:
    return "".join(
        text if is_unspaced(text[-1:]) else f"{text} " for text in sentences if text
    ).strip()
