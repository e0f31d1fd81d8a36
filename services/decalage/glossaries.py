"""Reads a glossary file: a table with a header of `source` and language tags, or JSON."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from decalage.errors import UserError
from decalage.files import read_lines
from decalage.protocol import limits
from decalage.protocol.glossary import Glossary, Term
from decalage.protocol.languages import primary
from decalage.protocol.messages import explain

_TERM = TypeAdapter[Term](Term)
_DELIMITERS = "\t;,|"
# Such a column is for people. Any other heading could be a language, misspelt.
_NOTES = re.compile(r"(note|comment|remark|context|description|definition|example)s?", re.I)


def read_glossary(file: str | Path) -> Glossary:
    lines = [unicodedata.normalize("NFC", line) for line in read_lines(file)]
    text = "\n".join(lines)
    is_json = re.match(r"\s*[\[{]", text)
    terms: dict[str, dict[str, str]] = {}
    for place, fields in _json_terms(file, text) if is_json else _rows(file, lines):
        try:
            term = _TERM.validate_python(_without_notes(fields))
        except ValidationError as error:
            raise UserError(f"{file}, {place}: {explain(error)}") from error
        known = terms.setdefault(term["source"], term)
        for language, translation in term.items():
            if known.setdefault(language, translation) != translation:
                raise UserError(f"{file}, {place}: {term['source']!r} has two {language} forms")
        if len(terms) > limits.MAX_GLOSSARY_TERMS:
            raise UserError(f"{file}: a glossary holds at most {limits.MAX_GLOSSARY_TERMS} terms")
    return list(terms.values())


def _without_notes(fields: Any) -> Any:
    if not isinstance(fields, dict):
        return fields
    return {key: text for key, text in fields.items() if text and not _NOTES.fullmatch(key)}


def _json_terms(file: str | Path, text: str) -> Iterator[tuple[str, Any]]:
    try:
        terms = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file} is not valid JSON: {error}") from error
    terms = terms.get("glossary") if isinstance(terms, dict) else terms
    if not isinstance(terms, list):
        raise UserError(f'{file} should hold a list such as [{{"source": "curve", "de": "Kurve"}}]')
    for number, term in enumerate(terms, 1):
        yield f"term {number}", {"source": term} if isinstance(term, str) else term


def _rows(file: str | Path, lines: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    first, delimiter, names = _header(file, lines)
    body = (f"{line}\n" for line in lines[first:])
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            place, cells = f"line {first + reader.line_num}", [cell.strip() for cell in row]
            if not any(cells) or [cell.lower() for cell in cells] == names:
                continue
            if any(cell for i, cell in enumerate(cells) if i >= len(names) or not names[i]):
                raise UserError(
                    f"{file}, {place}: a cell has no heading; quote a term that holds {delimiter!r}"
                )
            if any(cell.count("\n") and delimiter in cell for cell in cells):
                raise UserError(f"{file}, {place}: a quote that opens a cell is not closed")
            yield place, {name: cell for name, cell in zip(names, cells, strict=False) if name}
    except csv.Error as error:
        raise UserError(f"{file}, line {first + reader.line_num}: {error}") from error


def _header(file: str | Path, lines: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its cells. A title may stand above it."""
    for number, line in enumerate(lines[:20], 1):
        # A single column has no delimiter, so its terms may hold commas.
        delimiter = next((mark for mark in _DELIMITERS if mark in line), "\t")
        names = [cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)]
        if "source" in names:
            used = [name for name in names if name and not _NOTES.fullmatch(name)]
            languages = [name if name == "source" else primary(name) for name in used]
            for name, language in zip(used, languages, strict=True):
                if language is None or languages.count(language) > 1:
                    raise UserError(
                        f"{file}, line {number}: the heading {name[:40]!r} should be source or a "
                        "language tag such as de, each once"
                    )
            return number, delimiter, names
    raise UserError(f"{file} needs a header of source and language tags, such as: source,de,fr")
