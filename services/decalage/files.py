"""Reads the files that commands are given."""

import io
import json
import lzma
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from decalage.errors import UserError
from decalage.protocol.messages import explain

Record = TypeVar("Record", bound=BaseModel)

# What a log captured from a terminal has around its text.
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def read_lines(file: str | Path) -> list[str]:
    """The lines of a UTF-8 or UTF-16 file, which may be `.xz`, or of standard input for `-`."""
    try:
        data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
        data = lzma.decompress(data) if Path(file).suffix == ".xz" else data
        text = data.decode(json.detect_encoding(data))
    except (OSError, lzma.LZMAError) as error:
        raise UserError(f"cannot read {file}: {getattr(error, 'strerror', error)}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise UserError(f"{file} is not UTF-8 text; save it as UTF-8")
    return [line.rstrip("\n") for line in io.StringIO(_COLOUR.sub("", text), newline=None)]


def parse_lines(file: str | Path, lines: Sequence[str], kind: type[Record]) -> list[Record]:
    """Read the `lines` of `file` as JSON Lines, passing over blank ones."""
    records = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                records.append(kind.model_validate_json(line))
        except ValidationError as error:
            raise UserError(f"{file}, line {number}: {explain(error)}") from error
    return records
