"""The HTTP routes."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from decalage.ingest.backend import Backend
from decalage.latency.histogram import Percentiles, percentiles
from decalage.latency.stages import draft_ms, final_ms
from decalage.protocol import limits
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.events import Captions, Done, Sentence
from decalage.protocol.languages import language_of

router = APIRouter()


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Shared = Annotated[Backend, Depends(_backend)]


class Transcript(BaseModel):
    session: str
    language: str
    done: bool
    sentences: list[Sentence]


class Latency(BaseModel):
    stages: dict[str, Percentiles]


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


class Readiness(BaseModel):
    ready: bool
    workers: dict[str, int]


@router.get("/v1/sessions/{session}/transcript.json")
async def transcript(backend: Shared, session: str, language: str | None = None) -> Transcript:
    """The final sentences so far, in the source language unless another is named."""
    settings = await backend.existing(session)
    language = language_of(language) if language else settings.source
    if language not in settings.languages:
        fault = f"session {session} has no {language}; it has {', '.join(settings.languages)}"
        raise RefusalError(Code.NOT_FOUND, fault)
    events = (await backend.sessions.page(session, 0, None)).events
    return Transcript(
        session=session,
        language=language,
        done=bool(events) and isinstance(events[-1], Done),
        sentences=[
            sentence
            for event in events
            if isinstance(event, Captions) and event.language == language
            for sentence in event.sentences
        ],
    )


@router.get("/v1/sessions/{session}/transcript.txt")
async def transcript_text(
    so_far: Annotated[Transcript, Depends(transcript)],
) -> PlainTextResponse:
    """The same, one sentence a line."""
    text = "".join(f"{sentence.text}\n" for sentence in so_far.sentences)
    return PlainTextResponse(text, headers={"X-Content-Type-Options": "nosniff"})


@router.get("/v1/sessions/{session}/transcript.{other}", include_in_schema=False)
async def transcript_other() -> None:
    raise RefusalError(Code.UNSUPPORTED, "no such transcript format; supported: txt, json")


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
    return Latency(stages=percentiles(counts))


@router.get("/v1/sessions/{session}/latency/words")
async def word_latency(
    backend: Shared,
    session: str,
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


@router.get("/healthz")
async def health() -> dict[str, bool]:
    """200 while this process serves."""
    return {"alive": True}


@router.get("/readyz")
async def readiness(backend: Shared, response: Response) -> Readiness:
    """200 once every stage has a live worker with its model loaded, and 503 until then."""
    workers = await backend.sessions.workers(backend.clock())
    ready = all(workers.values())
    response.status_code = 200 if ready else 503
    return Readiness(ready=ready, workers=workers)
