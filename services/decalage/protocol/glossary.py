"""A session's glossary: terms with a fixed spelling, and a fixed translation or none."""

from typing import Annotated

from pydantic import AfterValidator, Field

from decalage.protocol import limits
from decalage.protocol.languages import primary


def _checked(term: dict[str, str]) -> dict[str, str]:
    """The term with plain spacing, and with `de` for `de-AT`."""
    checked = {}
    for key, text in term.items():
        name = "source" if key.lower() == "source" else primary(key)
        if name is None:
            raise ValueError(f'{key[:40]!r} is neither "source" nor a language tag')
        if len(text) > limits.MAX_TERM_CHARACTERS:
            raise ValueError(f"a term holds at most {limits.MAX_TERM_CHARACTERS} characters")
        if text.strip():
            checked[name] = " ".join(text.split())
    if not any(map(str.isalnum, checked.get("source", ""))):
        raise ValueError('a term needs a word in "source"')
    return checked


Term = Annotated[
    dict[str, str],
    Field(
        max_length=limits.MAX_TARGETS + 1,
        description="`source`, and its translation by language; with none, it is left as it is",
    ),
    AfterValidator(_checked),
]
Glossary = Annotated[list[Term], Field(max_length=limits.MAX_GLOSSARY_TERMS)]
