"""What a speaker sends."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from decalage.protocol import limits
from decalage.protocol.glossary import Glossary
from decalage.protocol.words import split_words

Seq = Annotated[int, Field(ge=0, le=limits.MAX_SEQ)]
Seconds = Annotated[float, Field(ge=0, le=limits.MAX_AUDIO_S, allow_inf_nan=False)]
Name = Annotated[str, Field(max_length=limits.MAX_NAME_CHARACTERS)]
FINALS_ONLY = 5
DEFAULT_STEADINESS = 2
Steadiness = Annotated[
    int,
    Field(
        ge=0,
        le=FINALS_ONLY,
        description="0 shows every draft at once; each step up is later and stiller; "
        f"{FINALS_ONLY} shows finals only",
    ),
]
# Recognisers often number their speakers.
SpeakerName = Annotated[
    Name,
    BeforeValidator(
        lambda name: str(name) if type(name) is int else name, json_schema_input_type=str | int
    ),
]


class Message(BaseModel):
    model_config = ConfigDict(strict=True)

    seq: Seq | None = Field(None, description="Rises within a stream; makes resending safe")


class TimedWord(BaseModel):
    """A word with its times in audio seconds."""

    model_config = ConfigDict(strict=True)

    word: str
    start: Seconds | None = None
    end: Seconds | None = None


Words = Annotated[
    Annotated[str, Tag("str")] | Annotated[list[TimedWord], Tag("list")],
    Discriminator(
        lambda words: type(words).__name__,
        custom_error_type="words_type",
        custom_error_message='should be a string or a list of {"word", "start", "end"}',
    ),
]


class Hypothesis(Message):
    """The recogniser's latest result."""

    type: Literal["hypothesis"] = "hypothesis"
    final: Words = Field("", description="The words that became final with this message")
    partial: Words = Field("", description="All flexible words; replaces the previous partial")
    start: Seconds | None = None
    end: Seconds | None = None
    speaker: SpeakerName | None = None

    @model_validator(mode="before")
    @classmethod
    def _words_are_not_misplaced(cls, fields: Any) -> Any:
        """Unknown fields are ignored, unless they stand where the words should be."""
        if isinstance(fields, dict) and not fields.keys() & {"final", "partial"}:
            for name in fields.keys() - cls.model_fields.keys():
                if isinstance(fields[name], str | list):
                    raise ValueError(f"unknown field {name[:40]!r}; words go in final and partial")
        return fields

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        words = [
            word
            for part in (self.final, self.partial)
            for text in ([part] if isinstance(part, str) else (timed.word for timed in part))
            for word in split_words(text)
        ]
        if len(words) > limits.MAX_HYPOTHESIS_WORDS:
            raise ValueError(f"a hypothesis holds at most {limits.MAX_HYPOTHESIS_WORDS} words")
        if max(map(len, words), default=0) > limits.MAX_WORD_CHARACTERS:
            raise ValueError(f"a word holds at most {limits.MAX_WORD_CHARACTERS} characters")
        return self


class Configure(Message):
    """Changes the session from the next sentence on."""

    type: Literal["configure"] = "configure"
    source: Name | None = None
    targets: Annotated[list[Name], Field(max_length=limits.MAX_TARGETS)] | None = None
    glossary: Glossary | None = None
    steadiness: Steadiness | None = None


class End(Message):
    """Makes every word final and finishes the session."""

    type: Literal["end"] = "end"


ClientMessage = Annotated[Hypothesis | Configure | End, Field(discriminator="type")]
CLIENT_MESSAGE = TypeAdapter[ClientMessage](ClientMessage)


def explain(error: ValidationError) -> str:
    """Name the first few faults and where they are, without repeating what was said."""
    faults = []
    for fault in error.errors()[:3]:
        place = ".".join(str(part) for part in fault["loc"] if part not in ("str", "list"))
        text = fault["msg"].removeprefix("Value error, ")
        if fault["type"] in ("union_tag_invalid", "union_tag_not_found", "dict_type") and not place:
            text = 'a message is a JSON object whose "type" is hypothesis, configure or end'
            if tag := fault.get("ctx", {}).get("tag"):
                text = f"unknown type {tag[:40]!r}; {text}"
        faults.append(f"{place}: {text}" if place else text)
    return "; ".join(faults)
