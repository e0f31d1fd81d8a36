"""The figures that the dashboard shows."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from ddsketch.mapping import LogarithmicMapping
from pydantic import BaseModel, Field

from decalage.bus import history
from decalage.bus.fleet import Status
from decalage.bus.sessions import Sessions
from decalage.latency.histogram import RELATIVE_ACCURACY, Erasure, Percentiles, erasure, percentiles
from decalage.latency.verdict import Verdict, diagnose
from decalage.protocol.limits import MAX_WINDOW_S

# A batch is counted in the slot in which it began, so a slot may grow for a while after its end.
SETTLING_S = 10


class Slot(BaseModel):
    at: int = Field(description="Its start, in Unix seconds")
    stages: dict[str, Percentiles] = Field(description="Without their parts")


class Figures(BaseModel):
    verdict: Verdict
    status: Status
    stages: dict[str, Percentiles]
    means_ms: dict[str, float] = Field(description="Unlike percentiles, these add up along a path")
    erasure: Erasure
    start: float = Field(description="The history's span, in Unix seconds; at most a day")
    end: float
    slot_s: int
    history: list[Slot]
    next: float = Field(description="Give it as `since` to get only the slots that may change")


def means(histogram: Mapping[str, int]) -> dict[str, float]:
    bins = LogarithmicMapping(RELATIVE_ACCURACY)
    total_ms, counted = defaultdict[str, float](float), Counter[str]()
    for name, words in histogram.items():
        stage, _, key = name.partition(" ")
        if key:
            total_ms[stage] += words * bins.value(int(key))
            counted[stage] += words
    return {stage: round(total_ms[stage] / words, 2) for stage, words in counted.items()}


async def figures(
    sessions: Sessions,
    status: Status,
    now: float,
    *,
    session: str | None,
    window_s: float | None,
    since: float,
) -> Figures:
    """For one session or all, over a window or all time, with the history from `since` on."""
    counts = await sessions.histogram(session, now, window_s)
    settings = await sessions.settings(session) if session else None
    age_s = now - settings.opened if settings and settings.opened else MAX_WINDOW_S
    span_s = window_s or min(age_s, MAX_WINDOW_S)
    start, slot_s = now - span_s, history.slot_for(span_s)
    slots = [
        Slot(at=at, stages=percentiles({key: n for key, n in found.items() if "." not in key}))
        async for at, found in history.slots(
            sessions.redis, session, slot_s, max(start, since), now
        )
    ]
    stages = percentiles(counts)
    return Figures(
        verdict=diagnose(stages, status),
        status=status,
        stages=stages,
        means_ms=means(counts),
        erasure=erasure(counts),
        start=start,
        end=now,
        slot_s=slot_s,
        history=slots,
        next=now - SETTLING_S,
    )
