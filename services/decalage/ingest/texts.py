"""The HTTP routes that punctuate or translate a whole text."""

import re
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
from decalage.protocol.glossary import Finder, Glossary
from decalage.protocol.messages import Configure, End, Hypothesis, Name
from decalage.protocol.stages import Open, Segment, Segments, Update
from decalage.protocol.words import spaced_words, split_words

router = APIRouter()

# A text has no silences, so its words all arrive at an instant that does not pass.
_NEVER_S = 7 * 86400
# However short a sentence is, it costs the translator about as much as this many words.
_SHORTEST_WORDS = 8


def _checked(text: str) -> str:
    if max(map(len, split_words(text)), default=0) > limits.MAX_WORD_CHARACTERS:
        raise ValueError(f"a word holds at most {limits.MAX_WORD_CHARACTERS} characters")
    return text.removeprefix("\ufeff")


class Text(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    text: Annotated[str, Field(max_length=limits.MAX_TEXT_CHARACTERS), AfterValidator(_checked)]
    source: Name = "en"
    glossary: Glossary = []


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
    words = spaced_words(body.text)

    def update(message: Open | Configure | Hypothesis | End) -> Update:
        return Update(arrived=arrived, forwarded=arrived, message=message)

    async with errand(backend, request) as work:
        await work.store(update(Open(stream="text", source=source, targets=[])))
        if body.glossary:
            await work.store(update(Configure(glossary=body.glossary)))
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
        segments = _segments(wanted, targets, Finder(body.glossary))
        done.extend(anyio.from_thread.run(_translate, backend, request, source, segments))
        results = iter(done)
        return [text and next(results).text for text in texts]

    lines = re.split(r"\r\n?|\n", body.text)
    # On a thread of its own, because taking a long text apart would hold up the sockets.
    written = await anyio.to_thread.run_sync(
        translate_file, lines, source, targets[0], through_workers
    )
    return Translated(text="\n".join(written), sentences=done)


def _segments(texts: list[str], targets: list[str], glossary: Finder) -> list[Segment]:
    if len(texts) > limits.MAX_TEXT_SENTENCES:
        fault = f"a text holds at most {limits.MAX_TEXT_SENTENCES} sentences"
        raise RefusalError(Code.TOO_LARGE, fault)
    if max(map(len, texts), default=0) > limits.MAX_SENTENCE_CHARACTERS:
        fault = f"a sentence holds at most {limits.MAX_SENTENCE_CHARACTERS} characters"
        raise RefusalError(Code.TOO_LARGE, f"{fault}; POST /v1/punctuate cuts bare words up")
    segments, position = [], 0
    for index, text in enumerate(texts):
        words, terms = len(split_words(text)), glossary.find(text)
        sentence = Sentence(index=index, text=text, final=True, words=words, start=0, end=0)
        segments.append(
            Segment(sentence=sentence, targets=targets, position=position, times=[], terms=terms)
        )
        position += words
    return segments


async def _translate(
    backend: Backend, request: Request, source: str, segments: list[Segment]
) -> list[TranslatedSentence]:
    if not segments:
        return []

    def piece(start: int, stop: int) -> Segments:
        return Segments(source=source, segments=segments[start:stop], last=stop == len(segments))

    async with errand(backend, request) as work:
        await work.feed([max(s.sentence.words, _SHORTEST_WORDS) for s in segments], piece)
        finals = await work.finals(segments[0].targets[0])
    return [
        TranslatedSentence(source=segment.sentence.text, text=final.text, pass_=final.pass_ or 0)
        for segment, final in zip(segments, finals, strict=True)
    ]
