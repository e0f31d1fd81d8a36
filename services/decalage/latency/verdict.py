"""Answers "why are the captions late?" in a sentence."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from decalage.bus.fleet import Status
from decalage.latency.histogram import Percentiles
from decalage.latency.stages import DRAFT_PATH

# What an audience starts to notice. Server time is judged at p95 and the rest at the median.
DRAFT_MS = 500
FINAL_MS = 2000
RECOGNISER_MS = 2000
HELD_BACK_MS = 2000
WAITING_MS = 4000
BEHIND_S = 2.0

_WORKERS = {"ingest": "ingest service", "segmenter_draft": "segmenter", "first_pass": "translator"}
_REMEDIES = {
    "queueing": "Add a worker, or serve fewer sessions or languages.",
    "computing": "Give it more threads, a GPU or a smaller model, and check what else is running.",
}


class Verdict(BaseModel):
    level: Literal["idle", "good", "late", "stalled"]
    cause: str | None = Field(description="The stage, part of a stage or worker to blame")
    headline: str
    advice: str


class _Suspect(NamedTuple):
    excess: float
    """Its time, as a multiple of what would go unnoticed."""
    cause: str
    headline: str
    advice: str


def diagnose(stages: Mapping[str, Percentiles], status: Status) -> Verdict:
    """Name what delays captions most: a stopped stage, else late drafts, else late finals."""
    for stage, workers in status.workers.items():
        if not workers:
            advice = "Nothing is lost: words wait until one starts. See the server's log."
            headline = f"Captions have stopped: no {stage} is running"
            return Verdict(level="stalled", cause=stage, headline=headline, advice=advice)
    stage, waited_s = max(status.backlog_s.items(), key=lambda entry: entry[1])
    if waited_s > BEHIND_S:
        advice = f"Its oldest update has waited {waited_s:.0f} s. {_REMEDIES['queueing']}"
        headline = f"Captions are late: the {stage} has fallen behind"
        return Verdict(level="stalled", cause=stage, headline=headline, advice=advice)
    if "first_caption" not in stages:
        advice = "The workers are ready. If someone is speaking, their words are not arriving."
        return Verdict(level="idle", cause=None, headline="No words in this period", advice=advice)

    first = f"A word is first captioned {_time(stages['first_caption'].p50_ms)} after it arrives."
    for suspects, preface in ((_of_drafts(stages), ""), (_of_finals(stages), f"{first} ")):
        worst = max(suspects, default=None)
        if worst and worst.excess > 1:
            advice = preface + worst.advice
            return Verdict(level="late", cause=worst.cause, headline=worst.headline, advice=advice)
    return Verdict(level="good", cause=None, headline="Captions are on time", advice=first)


def _of_drafts(stages: Mapping[str, Percentiles]) -> Iterator[_Suspect]:
    for stage in DRAFT_PATH:
        yield from _work(stages, stage, DRAFT_MS, f"Captions are late: the {_WORKERS[stage]}")
    if lag := stages.get("recogniser"):
        yield _Suspect(
            lag.p50_ms / RECOGNISER_MS,
            "recogniser",
            "Captions are late: the recogniser is slow",
            f"Words arrive {_time(lag.p50_ms)} after they are spoken. Have it send partial "
            "results, and check its load and its network.",
        )
    if visible := stages.get("visible"):
        yield _Suspect(
            (visible.p50_ms - stages["first_caption"].p50_ms) / HELD_BACK_MS,
            "visible",
            "Captions are late: drafts are held back",
            f"A word's translation shows {_time(visible.p50_ms)} after it arrives. A lower "
            "steadiness shows it sooner, and changes more.",
        )


def _of_finals(stages: Mapping[str, Percentiles]) -> Iterator[_Suspect]:
    yield from _work(stages, "second_pass", FINAL_MS, "Finals are late: the second pass")
    if wait := stages.get("segmenter.waiting"):
        yield _Suspect(
            wait.p50_ms / WAITING_MS,
            "segmenter.waiting",
            "Drafts are on time, and finals wait for later words",
            f"It then waits {_time(wait.p50_ms)} for the speaker to end the sentence and the "
            "recogniser to make it final. More hardware will not shorten that.",
        )


def _work(
    stages: Mapping[str, Percentiles], stage: str, allowed_ms: float, subject: str
) -> Iterator[_Suspect]:
    for part, fault in (("queueing", "has a queue"), ("computing", "computes slowly")):
        if time := stages.get(f"{stage}.{part}"):
            advice = f"One word in twenty spends {_time(time.p95_ms)} {part}. {_REMEDIES[part]}"
            yield _Suspect(
                time.p95_ms / allowed_ms, f"{stage}.{part}", f"{subject} {fault}", advice
            )


def _time(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"
