"""Erasure against lag at each steadiness, on a recogniser's stream.

uv run --with matplotlib python benchmarks/steadiness.py ted-767.jsonl docs/erasure-against-lag.png
"""

import argparse
from pathlib import Path

from matplotlib import pyplot

from decalage.cli import options
from decalage.evaluation.running import Captioned, run_segmenter
from decalage.formats.logs import read_log
from decalage.latency.histogram import erasure, percentiles
from decalage.protocol.messages import DEFAULT_STEADINESS, FINALS_ONLY
from decalage.segmenter.method import Method
from decalage.translator.core import Translator


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", type=Path)
    parser.add_argument("plot", type=Path)
    parser.add_argument("--skip", type=float, default=0, help="seconds of the stream")
    arguments = parser.parse_args()
    recording = [line for line in read_log(arguments.stream) if line.at >= arguments.skip]
    run = run_segmenter(recording, options.catalogue(Method.STREAMING, None, 1).load, "en", ["de"])
    translator = Translator(options.translators(None, None, 1, "cpu"))
    points = []
    for steadiness in range(FINALS_ONLY + 1):
        for _, output in run.outputs:
            output.steadiness = steadiness
        captioned = Captioned()
        captioned.add(run.outputs, translator)
        lag_s = percentiles(captioned.histogram)["visible"].p50_ms / 1000
        points.append((lag_s, erasure(captioned.histogram).per_word))
        print(
            f"steadiness {steadiness}: visible {lag_s:.2f} s, erasure {points[-1][1]}", flush=True
        )

    _, axes = pyplot.subplots(figsize=(6, 3.4), layout="constrained")
    axes.plot(*zip(*points, strict=True), marker="o")
    for steadiness, point in enumerate(points):
        label = f"{steadiness}{' (default)' * (steadiness == DEFAULT_STEADINESS)}"
        axes.annotate(label, point, (6, 6), textcoords="offset points")
    axes.set(xlabel="Median time until a word is visible (s)", ylabel="Words erased per final word")
    axes.margins(0.08)
    axes.grid(alpha=0.3)
    pyplot.savefig(arguments.plot, dpi=110)


if __name__ == "__main__":
    main()
