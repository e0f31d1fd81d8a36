"""The HTTP routes that read a talk: its transcripts and its timings."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from decalage import subtitles
from decalage.ingest.backend import Id, Shared
from decalage.latency.histogram import Erasure, Percentiles, erasure, percentiles
from decalage.latency.stages import draft_ms, final_ms
from decalage.protocol import limits
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.events import Sentence
from decalage.protocol.languages import language_of

router = APIRouter()


class Transcript(BaseModel):
    session: str
    language: str
    done: bool
    sentences: list[Sentence]


class Latency(BaseModel):
    stages: dict[str, Percentiles]
    erasure: Erasure


class WordLatency(BaseModel):
    position: int
    word: str
    sentence: int
    language: str
    arrived: float = Field(description="Unix seconds")
    stages_ms: dict[str, float]


class WordPage(BaseModel):
    words: list[WordLatency]
    total: int
    next: int | None = Field(description="The next page's offset, if there is one so far")


class Pair(BaseModel):
    source: str
    target: str


class Languages(BaseModel):
    pairs: list[Pair] = Field(description="Any language can be a source with no target")


@router.get("/v1/sessions/{session}/transcript.json")
async def transcript(backend: Shared, session: Id, language: str | None = None) -> Transcript:
    """The final sentences so far, in the source language unless another is named."""
    settings = await backend.existing(session)
    language = language_of(language) if language else settings.source
    if language not in settings.languages:
        fault = f"session {session} has no {language}; it has {', '.join(settings.languages)}"
        raise RefusalError(Code.NOT_FOUND, fault)
    so_far = Transcript(session=session, language=language, done=False, sentences=[])
    async for page in backend.sessions.pages(session):
        so_far.sentences += page.finals(language)
        so_far.done = page.is_done
    return so_far


_MEDIA_TYPES = {"txt": "text/plain", "srt": "application/x-subrip", "vtt": "text/vtt"}


def _add_export(kind: Literal["txt", "srt", "vtt"]) -> None:
    @router.get(
        f"/v1/sessions/{{session}}/transcript.{kind}",
        response_class=Response,
        responses={200: {"content": {_MEDIA_TYPES[kind]: {}}}},
    )
    def export(so_far: Annotated[Transcript, Depends(transcript)]) -> Response:
        """The same without the hidden sentences: one a line, or as subtitles."""
        shown = [sentence for sentence in so_far.sentences if not sentence.hidden]
        if kind == "txt":
            text = "".join(f"{sentence.text}\n" for sentence in shown)
        else:
            text = subtitles.render(shown, so_far.language, kind)
        media_type = f"{_MEDIA_TYPES[kind]}; charset=utf-8"
        return Response(text, 200, {"X-Content-Type-Options": "nosniff"}, media_type)


_add_export("txt")
_add_export("srt")
_add_export("vtt")


@router.get("/v1/sessions/{session}/transcript.{other}", include_in_schema=False)
async def transcript_other() -> None:
    fault = "no such transcript format; supported: txt, json, srt, vtt"
    raise RefusalError(Code.UNSUPPORTED, fault)


@router.get("/v1/latency")
async def latency(
    backend: Shared,
    session: str | None = None,
    window: Annotated[float | None, Query(gt=0, le=limits.MAX_WINDOW_S)] = None,
) -> Latency:
    """Percentiles for each stage, counted in words; over the last `window` seconds if given."""
    if session is not None:
        await backend.existing(session)
    counts = await backend.sessions.histogram(session, backend.clock(), window)
    return Latency(stages=percentiles(counts), erasure=erasure(counts))


@router.get("/v1/sessions/{session}/latency/words")
async def word_latency(
    backend: Shared,
    session: Id,
    offset: Annotated[int, Query(ge=0, le=limits.MAX_SEQ)] = 0,
    limit: Annotated[int, Query(ge=1, le=limits.MAX_PAGE_WORDS)] = 500,
) -> WordPage:
    """Each word of the final sentences, once for each target, with its time in every stage."""
    await backend.existing(session)
    records, total = await backend.sessions.word_records(session, offset, limit)
    words = [
        WordLatency(
            position=record.position,
            word=record.word,
            sentence=record.sentence,
            language=record.language,
            arrived=record.spans["ingest"].entered,
            stages_ms=draft_ms(record) | final_ms(record),
        )
        for record in records
    ]
    return WordPage(
        words=words, total=total, next=offset + limit if offset + limit < total else None
    )


@router.get("/v1/languages")
async def languages(backend: Shared) -> Languages:
    pairs = await backend.pairs()
    return Languages(pairs=[Pair(source=s, target=t) for s in pairs for t in pairs[s]])
