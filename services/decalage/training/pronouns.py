"""Makes up pairs of sentences in which only the first tells how to translate the second's "it".

Real text has few of them: most often "it" stands for no noun at all. Here a noun phrase is
replaced by a pronoun on both sides, and a sentence that names some noun is put before it.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from decalage.training.parallel import Document
from decalage.translator.context import SENTENCES

MAX_WORDS = 22
MAX_DOCUMENTS = 4000


class _Gender(NamedTuple):
    articles: tuple[str, ...]
    pronouns: tuple[str, ...]
    """Both for the subject, then for the object if a pronoun can stand in its place."""
    indefinite: str


_GENDERS = {
    "de": [
        _Gender(("der", "den"), ("er", "ihn"), "einen"),
        _Gender(("die", "die"), ("sie", "sie"), "eine"),
        _Gender(("das", "das"), ("es", "es"), "das"),
    ],
    "fr": [_Gender(("le",), ("il",), "un"), _Gender(("la",), ("elle",), "une")],
}
_NOUN = r"([a-z]{2,}[a-rt-z])\b"
_NAMED = re.compile(rf"\b(?:[Tt]he|[Aa]n?|[Tt]his|my|your|our) {_NOUN}")
_SUBJECT = re.compile(
    r"(?:^|(?<=, )|(?<=[Aa]nd )|(?<=[Bb]ut )|(?<=[Ss]o )|(?<=[Ii]f )|(?<=that )|(?<=hen )"
    rf"|(?<=ause )|(?<=think ))(?:[Tt]he|[Tt]his) {_NOUN}"
    r"(?= (?:is|was|has|had|will|would|can|could|should|must|does|did|just|also|[a-z]+ed)(?:n't)?\b"
    r"(?! that\b|,))"
)
_OBJECT = re.compile(rf"(?<=[a-z] )the {_NOUN}(?=[.?]| (?:to|in|on|with|up|out|from)\b)")
_PREPOSITIONS = frozenset(
    "of in on at to for with from by about into over under through around across as like than and "
    "or is was during after before on within between against without up down off all".split()
)


def _lexicon(pairs: Document, genders: list[_Gender]) -> dict[str, tuple[str, _Gender]]:
    """English nouns, each with its usual translation and the gender of that."""
    english, foreign, both = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
    marked = Counter[tuple[str, str]]()
    articles = "|".join({*(g.articles[0] for g in genders), *(g.indefinite for g in genders)})
    for source, target in pairs:
        nouns = set(_NAMED.findall(source))
        phrases = re.findall(rf"(?i:\b({articles})) (\w+)", target)
        marked.update((word, article.lower()) for article, word in phrases)
        words = {word for _, word in phrases}
        english.update(nouns)
        foreign.update(words)
        both.update((noun, word) for noun in nouns for word in words)
    lexicon = {}
    for (noun, word), together in reversed(both.most_common()):
        votes = sorted((marked[word, g.indefinite], g) for g in genders)
        is_noun = word[0].isupper() or len(genders) == 2
        is_clear = votes[-1][0] > 5 * votes[-2][0]
        if is_noun and is_clear and 3 <= together > 0.1 * (english[noun] + foreign[word]):
            lexicon[noun] = word, votes[-1][1]
    return lexicon


class _Gap(NamedTuple):
    """A sentence with "it" for a noun phrase, and its translation around the same place."""

    noun: str
    source: str
    before: str
    after: str
    role: int

    def filled(self, gender: _Gender) -> tuple[str, str]:
        pronoun = gender.pronouns[self.role]
        return self.source, self.before + (pronoun if self.before else pronoun.title()) + self.after


def _gaps(source: str, target: str, lexicon: dict[str, tuple[str, _Gender]]) -> Iterator[_Gap]:
    for role, pattern in enumerate([_SUBJECT, _OBJECT]):
        for match in pattern.finditer(source):
            start, end = source[: match.start()], source[match.end() :]
            if match[1] not in lexicon or (role and start.split()[-1].lower() in _PREPOSITIONS):
                continue
            word, gender = lexicon[match[1]]
            for article in gender.articles[role : role + 1]:
                sides = re.split(
                    rf"(?i:\b(?:{article}|diese[rsn]?|cet?(?:te)?)) {word}(?![\w-])", target
                )
                if len(sides) == 2 and not re.match(
                    r", (d..|welche.?) | (de[rs]?|du|von) ", sides[1]
                ):
                    it = start + ("it" if start else "It") + end
                    yield _Gap(match[1], it, sides[0], sides[1], role)


def pronoun_documents(documents: Sequence[Document], languages: tuple[str, str]) -> list[Document]:
    if languages[0] != "en" or languages[1] not in _GENDERS:
        return []
    pairs = list(dict.fromkeys(pair for document in documents for pair in document))
    lexicon = _lexicon(pairs, _GENDERS[languages[1]])
    gaps: list[_Gap] = []
    naming = defaultdict[str, Document](list)
    for source, target in pairs:
        if source.count(" ") < MAX_WORDS and not re.search(r"\b[Ii]ts?\b", source):
            gaps += _gaps(source, target, lexicon)
            nouns = _NAMED.findall(source)
            if (
                len(nouns) == 1
                and nouns[0] in lexicon
                and lexicon[nouns[0]][0] in re.findall(r"\w+", target)
            ):
                naming[nouns[0]].append((source, target))
    if not naming:
        return []
    rng, nouns = random.Random(0), list(naming)
    # Frequent nouns would otherwise crowd out the rest.
    weights = [len(naming[noun]) ** 0.5 for noun in nouns]
    made = []
    for _ in range(min(len(gaps), MAX_DOCUMENTS)):
        document: Document = []
        others = rng.choices(nouns, weights, k=SENTENCES // 2)
        for gap, other in zip(rng.choices(gaps, k=len(others)), others, strict=True):
            # With another noun than its own, the sentence itself gives nothing away.
            noun = gap.noun if gap.noun in naming and rng.random() < 0.3 else other
            # In French, the adjectives would have to change with the pronoun.
            if languages[1] == "fr" and lexicon[noun][1] != lexicon[gap.noun][1]:
                continue
            source, target = gap.filled(lexicon[noun][1])
            if rng.random() < 0.5:
                source = re.sub(r"\b([Ii]t) is\b", r"\1's", source)
            document += [rng.choice(naming[noun]), (source, target)]
        made.append(document)
    return made
