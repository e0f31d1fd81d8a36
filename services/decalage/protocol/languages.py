"""Language tags, and which pairs a server translates."""

from collections.abc import Iterable, Mapping, Sequence

from langcodes import Language
from langcodes.tag_parser import LanguageTagError

from decalage.protocol.codes import Code, RefusalError

Pairs = Mapping[str, Sequence[str]]
"""Each source language with its targets."""


def primary(tag: str) -> str | None:
    """The language of a BCP 47 tag (`en` for `en-US`), or None if it names none."""
    try:
        language = Language.get(tag) if len(tag) <= 35 else None
    except LanguageTagError:
        return None
    code = language.prefer_macrolanguage().language if language and language.is_valid() else None
    return code if code and code.isalpha() else None  # not a private tag such as x-mine


def language_of(tag: str) -> str:
    if language := primary(tag):
        return language
    raise RefusalError(
        Code.UNSUPPORTED_LANGUAGE,
        f"{tag[:40]!r} is not a language tag; use a BCP 47 tag such as en, de or fr-CA",
    )


def targets_of(source: str, tags: Iterable[str], pairs: Pairs) -> list[str]:
    """The distinct languages to translate into. The source itself needs no translation."""
    targets: dict[str, None] = {}
    for tag in tags:
        target = primary(tag)
        if target == source:
            continue
        if target is None or target not in pairs.get(source, ()):
            supported = "; ".join(f"{key} to {', '.join(to)}" for key, to in pairs.items())
            raise RefusalError(
                Code.UNSUPPORTED_LANGUAGE,
                f"cannot translate {source} to {tag[:40]!r}; supported: {supported}",
            )
        targets[target] = None
    return list(targets)
