import random
from collections import Counter

import numpy as np
import pytest

from decalage.latency import histogram
from decalage.latency.stages import draft_ms, final_ms
from decalage.latency.timeline import Timeline
from decalage.protocol.events import Sentence
from decalage.protocol.stages import Segment
from decalage.protocol.timings import Span, WordTimes


def test_merged_histograms_give_percentiles_within_their_accuracy_in_few_bins():
    rng = random.Random(0)
    values = [rng.lognormvariate(5, 1) for _ in range(20_000)]
    parts = [Counter(), Counter()]
    for i, value in enumerate(values):
        histogram.count(parts[i % 2], {"stage": value})
    merged = parts[0] + parts[1]
    found = histogram.percentiles(merged)["stage"]
    assert found.count == len(values) and len(merged) < 500
    expected = np.percentile(values, [50, 95, 99])
    assert [found.p50_ms, found.p95_ms, found.p99_ms] == pytest.approx(expected, rel=0.015)


def segment(count, *, final=False):
    """Word n arrives at n seconds, and the sentence can close at 10."""
    times = [
        WordTimes(
            spans={
                "ingest": Span(n, n, n, n + 0.01),
                "segmenter_draft": Span(n + 0.01, n + 0.01, n + 0.02, n + 0.05),
                "segmenter": Span(n + 0.01, 10, 10.1, 10.3),
            }
        )
        for n in range(count)
    ]
    sentence = Sentence(index=0, text="", final=final, words=count, start=0, end=0)
    return Segment(sentence=sentence, targets=["de"], position=0, times=times)


def test_a_worked_example():
    timeline, counts = Timeline(language="de"), Counter()
    assert timeline.publish([(segment(1), "eins")], (0.06, 0.2), counts) == []
    timeline.publish([(segment(2), "eins zwei drei")], (1.06, 1.3), counts)
    assert histogram.percentiles(counts)["first_caption"].count == 2
    records = timeline.publish(
        [(segment(2, final=True), "eins zwei drei vier")], (10.5, 11), counts
    )

    first, second = (draft_ms(record) | final_ms(record) for record in records)
    assert (first["first_caption"], second["first_caption"]) == (200, 300)
    # The first word's place is the second of four, reached at 1.3 s; the last's only at 11 s.
    assert (first["visible"], second["visible"]) == (1300, 10_000)
    parts = [second[f"segmenter.{part}"] for part in ("waiting", "queueing", "computing")]
    assert parts == [8990, 100, 200]
    assert (second["second_pass.queueing"], second["final_caption"]) == (200, 10_000)
    assert {stage.count for stage in histogram.percentiles(counts).values()} == {2}
    assert (timeline.captioned, timeline.peaks) == ({}, [])
