"""What the server sends."""

from operator import not_
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter


def _absent(value: object) -> bool:
    return value is None


class Ready(BaseModel):
    """Starts a talk on any socket. `source` is null until a speaker has connected."""

    type: Literal["ready"] = "ready"
    session: str
    source: str | None
    targets: list[str]
    seq: int | None = Field(default=None, description="The last `seq` stored for this stream")


class Ack(BaseModel):
    """Every message up to `seq` is stored, or was refused by an error with its own `seq`."""

    type: Literal["ack"] = "ack"
    seq: int


class Sentence(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    index: int
    text: str
    final: bool
    pass_: Literal[0, 1, 2] | None = Field(
        default=None,
        alias="pass",
        exclude_if=_absent,
        description="Which pass translated it; 0 if none could and the source text stands",
    )
    words: int = Field(description="How many source words it covers")
    start: float = Field(description="Audio seconds, or else seconds since the session opened")
    end: float
    speaker: str | None = Field(default=None, exclude_if=_absent)
    hidden: bool = Field(
        default=False, exclude_if=not_, description="The operator has hidden it; `text` is empty"
    )


class Captions(BaseModel):
    """Final sentences to append, then the language's whole non-final tail."""

    type: Literal["captions"] = "captions"
    language: str
    cursor: str = Field(default="", description="Give it as `after` to resume from this event")
    sentences: list[Sentence]


class Edit(BaseModel):
    """The operator has corrected, hidden or restored a final sentence."""

    type: Literal["edit"] = "edit"
    cursor: str = ""
    language: str
    index: int
    text: str = Field(default="", description="What to show from now on; empty while hidden")
    hidden: bool = False


class Error(BaseModel):
    type: Literal["error"] = "error"
    code: str
    message: str
    seq: int | None = Field(default=None, exclude_if=_absent)
    cursor: str | None = Field(
        default=None, exclude_if=_absent, description="Set on a worker's error, which is stored"
    )


class Done(BaseModel):
    """Follows the last final sentence of all languages."""

    type: Literal["done"] = "done"


Event = Annotated[Ready | Ack | Captions | Edit | Error | Done, Field(discriminator="type")]
EVENT = TypeAdapter[Event](Event)
