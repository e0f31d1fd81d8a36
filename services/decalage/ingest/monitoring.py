"""The HTTP routes that say how the server is doing."""

import asyncio

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, generate_latest
from pydantic import BaseModel

from decalage.bus.fleet import Status
from decalage.ingest.backend import Shared
from decalage.latency.histogram import erasure, percentiles
from decalage.protocol.codes import Code, RefusalError

router = APIRouter()

# A probe wants an answer sooner than other requests give up on Redis.
PROBE_S = 2.0
METRICS_WINDOW_S = 60


class Readiness(BaseModel):
    ready: bool
    workers: dict[str, int]


@router.get("/healthz")
async def health() -> dict[str, bool]:
    """200 while this process serves."""
    return {"alive": True}


@router.get("/readyz", responses={503: {"description": "Not ready"}})
async def readiness(backend: Shared, response: Response) -> Readiness:
    """200 once every stage has a live worker with its model loaded, and 503 until then."""
    try:
        workers = await asyncio.wait_for(backend.fleet.workers(), PROBE_S)
    except TimeoutError as error:
        raise RefusalError(Code.UNAVAILABLE, "Redis does not answer") from error
    ready = all(workers.values())
    response.status_code = 200 if ready else 503
    return Readiness(ready=ready, workers={stage: len(live) for stage, live in workers.items()})


@router.get("/v1/status")
async def status(backend: Shared) -> Status:
    return await backend.fleet.status()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(backend: Shared) -> Response:
    """For Prometheus. Each replica gives the figures of the whole deployment."""
    now = await backend.fleet.status()
    counts = await backend.sessions.histogram(None, backend.clock(), METRICS_WINDOW_S)
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"decalage_{name}", meaning, labels, registry=registry)

    gauge("sessions", "Sessions that have not finished").set(now.sessions)
    gauge("viewers", "Open reading sockets").set(now.viewers)
    workers = gauge("workers", "Live workers", "stage")
    entries = gauge("backlog_entries", "Entries that wait for a stage", "stage")
    waited = gauge("backlog_seconds", "How long a stage's oldest entry has waited", "stage")
    for stage, live in now.workers.items():
        workers.labels(stage).set(len(live))
        entries.labels(stage).set(now.backlog[stage])
        waited.labels(stage).set(now.backlog_s[stage])
    latency = gauge("latency_seconds", "A word's time, over the last minute", "stage", "quantile")
    words = gauge("latency_words", "Words timed in the last minute", "stage")
    for stage, found in percentiles(counts).items():
        words.labels(stage).set(found.count)
        for quantile, ms in (("0.5", found.p50_ms), ("0.95", found.p95_ms), ("0.99", found.p99_ms)):
            latency.labels(stage, quantile).set(ms / 1000)
    if (per_word := erasure(counts).per_word) is not None:
        gauge("erasure", "Words taken back for each final word, over the last minute").set(per_word)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
