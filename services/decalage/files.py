"""Reads the files that commands are given."""

import lzma
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from decalage.errors import UserError
from decalage.protocol.messages import explain

Record = TypeVar("Record", bound=BaseModel)


def read_lines(file: str | Path) -> list[str]:
    """The lines of a UTF-8 file, which may be `.xz`, or of standard input for `-`."""
    opener: Any = lzma.open if Path(file).suffix == ".xz" else open
    try:
        with opener(
            sys.stdin.fileno() if file == "-" else file, "rt", encoding="utf-8-sig"
        ) as text:
            lines = [line.rstrip("\n") for line in text]
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise UserError(f"cannot read {file}: {getattr(error, 'strerror', error)}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not UTF-8 text; save it as UTF-8") from error
    if any("\0" in line for line in lines):
        raise UserError(f"{file} is not UTF-8 text; save it as UTF-8")
    return lines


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
