"""The HTTP routes that punctuate or translate a whole text."""

import re
from itertools import accumulate
from typing import Annotated

import anyio
from fastapi import APIRouter, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from decalage.documents import translate_file
from decalage.ingest.backend import Backend, Shared
from decalage.ingest.errand import errand
from decalage.protocol import limits
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.events import Sentence
from decalage.protocol.messages import End, Hypothesis, Name
from decalage.protocol.stages import Open, Segment, Segments, Update
from decalage.protocol.words import find_words, split_words

router = APIRouter()

# A text has no silences, so its words all arrive at an instant that does not pass.
_NEVER_S = 7 * 86400


def _checked(text: str) -> str:
    if max(map(len, split_words(text)), default=0) > limits.MAX_WORD_CHARACTERS:
        raise ValueError(f"a word holds at most {limits.MAX_WORD_CHARACTERS} characters")
    return text.removeprefix("\ufeff")


class Text(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    text: Annotated[str, Field(max_length=limits.MAX_TEXT_CHARACTERS), AfterValidator(_checked)]
    source: Name = "en"


class TextToTranslate(Text):
    """Sentences, paragraphs, SRT or WebVTT."""

    target: Name = Field(examples=["de"])


class Punctuated(BaseModel):
    text: str = Field(description="One sentence a line")
    sentences: list[str]


class TranslatedSentence(BaseModel):
    source: str
    text: str
    pass_: int = Field(serialization_alias="pass", description="0 if the source text stands")


class Translated(BaseModel):
    text: str = Field(description="In the shape in which it came")
    sentences: list[TranslatedSentence]


@router.post("/v1/punctuate")
async def punctuate(backend: Shared, request: Request, body: Text) -> Punctuated:
    """Plain words in, punctuated sentences out, wherever the lines break."""
    source, arrived = backend.source(body.source), backend.clock() + _NEVER_S
    words = [word if attached else f" {word}" for word, attached in find_words(body.text)]

    def update(message: Open | Hypothesis | End) -> Update:
        return Update(arrived=arrived, forwarded=arrived, message=message)

    async with errand(backend, request) as work:
        await work.store(update(Open(stream="text", source=source, targets=[])))
        await work.feed(
            [1] * len(words), lambda a, b: update(Hypothesis(final="".join(words[a:b])))
        )
        await work.store(update(End()))
        sentences = [sentence.text for sentence in await work.finals(source)]
    return Punctuated(text="\n".join(sentences), sentences=sentences)


@router.post("/v1/translate")
async def translate(backend: Shared, request: Request, body: TextToTranslate) -> Translated:
    """Translate punctuated text, and keep its lines, blank lines and subtitle cues."""
    source = backend.source(body.source)
    targets = await backend.targets(source, [body.target])
    if not targets:
        raise RefusalError(Code.UNSUPPORTED_LANGUAGE, f"source and target are both {source}")
    done: list[TranslatedSentence] = []

    def through_workers(texts: list[str]) -> list[str]:
        wanted = list(filter(None, texts))
        done.extend(anyio.from_thread.run(_translate, backend, request, wanted, source, targets[0]))
        results = iter(done)
        return [text and next(results).text for text in texts]

    lines = re.split(r"\r\n?|\n", body.text)
    # On a thread of its own, because taking a long text apart would hold up the sockets.
    written = await anyio.to_thread.run_sync(
        translate_file, lines, source, targets[0], through_workers
    )
    return Translated(text="\n".join(written), sentences=done)


async def _translate(
    backend: Backend, request: Request, texts: list[str], source: str, target: str
) -> list[TranslatedSentence]:
    if not texts:
        return []
    if len(texts) > limits.MAX_TEXT_SENTENCES:
        raise RefusalError(
            Code.TOO_LARGE, f"a text holds at most {limits.MAX_TEXT_SENTENCES} sentences"
        )
    if max(map(len, texts)) > limits.MAX_SENTENCE_CHARACTERS:
        fault = f"a sentence holds at most {limits.MAX_SENTENCE_CHARACTERS} characters"
        raise RefusalError(Code.TOO_LARGE, f"{fault}; POST /v1/punctuate cuts bare words up")
    sizes = [len(split_words(text)) for text in texts]
    positions = [0, *accumulate(sizes)]

    def segment(i: int) -> Segment:
        sentence = Sentence(index=i, text=texts[i], final=True, words=sizes[i], start=0, end=0)
        return Segment(sentence=sentence, targets=[target], position=positions[i], times=[])

    def piece(start: int, stop: int) -> Segments:
        segments = [segment(i) for i in range(start, stop)]
        return Segments(source=source, segments=segments, last=stop == len(texts))

    async with errand(backend, request) as work:
        await work.feed(sizes, piece)
        finals = await work.finals(target)
    return [
        TranslatedSentence(source=text, text=final.text, pass_=final.pass_ or 0)
        for text, final in zip(texts, finals, strict=True)
    ]
