"""What all adapters share: reading a frame, and passing our own `configure` and `end` through."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import from_json

from decalage.formats.results import Result, Transcript
from decalage.protocol.messages import CLIENT_MESSAGE, ClientMessage, explain

Time = Annotated[float, Field(allow_inf_nan=False)]

_LINE = re.compile(r"\s*(?:(\d{1,15}\.\d+)\s+)?(\d{1,15})\s+(\d{1,15})(?:\s(.*))?")


def plain_key(key: str) -> str:
    return key.replace("_", "").lower()


class Frame(BaseModel):
    """A vendor's JSON. Its SDKs write `is_final`, `isFinal` or `IsFinal`, and null for unset."""

    model_config = ConfigDict(
        alias_generator=plain_key, loc_by_alias=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _any_spelling(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {plain_key(key): value for key, value in fields.items() if value is not None}


class Line(NamedTuple):
    """A line of `start end text`. A log may put its arrival, with decimals, in front."""

    at: float | None
    start: float
    end: float
    text: str

    @classmethod
    def parse(cls, line: str) -> "Line | None":
        if match := _LINE.fullmatch(line):
            at = float(match[1]) / 1000 if match[1] else None
            return cls(at, int(match[2]) / 1000, int(match[3]) / 1000, match[4] or "")
        return None


class Adapter(ABC):
    name: ClassVar[str]

    def __init__(self) -> None:
        self._transcript = Transcript()

    def feed(self, text: str) -> list[ClientMessage]:
        """The messages that one frame amounts to. Raise ValueError if it cannot be read."""
        try:
            if not text.lstrip().startswith("{"):
                results = self.read_text(text)
            elif (fields := from_json(text.strip("\0"))).get("type") in ("configure", "end"):
                return [CLIENT_MESSAGE.validate_json(text)]
            else:
                results = self.read(fields)
            return list(self._transcript.update(list(results)))
        except ValueError as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise ValueError(f"cannot read this as {self.name}: {cause}") from error

    @abstractmethod
    def read(self, fields: dict[str, Any]) -> Iterable[Result]:
        """What a JSON object says."""

    def read_text(self, text: str) -> Iterable[Result]:
        """What any other frame says."""
        raise ValueError("a frame is one JSON object")


def read_spans(text: str) -> list[Line]:
    """The lines of a frame, which a TCP sender may have padded with NULs."""
    lines = []
    for written in filter(str.strip, text.replace("\0", "").splitlines()):
        line = Line.parse(written)
        if line is None or line.end < line.start:
            raise ValueError("a line is a start and an end in whole milliseconds, then the text")
        lines.append(line)
    return lines
