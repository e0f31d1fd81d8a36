"""Searches a punctuation method's commit rule on a development set.

    uv run python benchmarks/tune_rule.py dev.tsv streaming --words 20000

The model's scores are computed once, for each word at each number of words ahead, and every
rule is then tried on them. Confirm the winner with `decalage evaluate`.
"""

import argparse
import itertools
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from tqdm import trange

from decalage.cli.options import catalogue
from decalage.evaluation.marks import f1
from decalage.evaluation.talks import read_talks
from decalage.segmenter.method import Method
from decalage.segmenter.rule import ending
from decalage.segmenter.sentences import MAX_SENTENCE_WORDS, length_of

MOST_AHEAD = 9
BIASES = [-1.0, -0.5, -0.25, 0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 2.5]
CHOICES = {
    "comma_bias": BIASES,
    "end_bias": BIASES,
    "long_bias": [0.0, 0.02, 0.05, 0.1],
    "short_bias": [0.0, 0.01, 0.02, 0.05, 0.1],
}
PAUSES = {
    "pause_weight": [0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0],
    "long_pause_s": [0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0],
}
WAITS = {
    "min_wait_words": [1, 2],
    "max_wait_words": [1, 2, 3, 4, 5, 6, 8],
    "sure": [0.5, 0.6, 0.7, 0.8, 0.9, 0.97],
}


def score_table(punctuator, words, is_streaming):
    """A function from a word's place and how many words are ahead of it to its scores."""
    if not is_streaming:
        scores = punctuator.score(words, 0)
        return lambda at, _: scores[at].marks
    table = {}
    for end in trange(1, len(words) + 1, disable=None):
        span = words[max(0, end - punctuator.history_words - MOST_AHEAD) : end]
        first = max(0, len(span) - MOST_AHEAD - 1)
        for ahead, score in enumerate(reversed(punctuator.score(span, first))):
            table[end - 1 - ahead, ahead] = score.marks
    return lambda at, ahead: table[at, ahead]


def simulate(rule, odds, words, pauses):
    """The marks committed when words come one by one, and the mean wait for one."""
    marks, waits, ahead, length = [], [], 1, 0
    for at in range(len(words) - MOST_AHEAD):
        length += length_of(words[at])
        ahead = max(1, ahead - 1)
        while True:
            mark, is_sure = rule.choose(
                odds(at, ahead), ahead=ahead, length=length, pause_s=pauses[at]
            )
            if pauses[at] >= rule.long_pause_s:
                mark, is_sure = ending(odds(at, ahead)), True
            if is_sure:
                break
            ahead += 1
        marks.append(mark)
        waits += [ahead] if mark else []
        length = 0 if mark.ends_sentence or length >= MAX_SENTENCE_WORDS else length
    return marks, np.mean(waits)


def sample(file, source, count):
    """Words, true marks and pauses, in runs of a thousand spread evenly over the file."""
    talks = read_talks(file, source, None)
    words = [word for talk in talks for word in talk.truth.words]
    truth = [mark for talk in talks for mark in talk.truth.marks]
    times = [time for talk in talks for time in talk.times]
    gaps = [b[0] - a[1] if a[1] and b[0] else 0.0 for a, b in itertools.pairwise(times)]
    gaps += [0.0] * (len(words) - len(gaps))
    stride = max(1000, len(words) * 1000 // count)
    chosen = [at for at in range(len(words)) if at % stride < 1000]
    return [[column[at] for at in chosen] for column in (words, truth, gaps)]


def tune(punctuator, method, words, truth, pauses):
    """Print the search, and return the best F1 found at each wait."""
    odds = score_table(punctuator, words, method == Method.STREAMING)

    @cache
    def trial(rule):
        marks, wait = simulate(rule, odds, words, pauses)
        return f1(truth[: len(marks)], marks), round(float(wait), 2)

    best = punctuator.rule
    print(method, "as shipped:", trial(best))
    for name, values in [*(CHOICES | (PAUSES if any(pauses) else {})).items()] * 2:
        rules = [replace(best, **{name: value}) for value in values]
        best = max(rules, key=lambda rule: trial(rule)[0])
        print(name, {getattr(rule, name): trial(rule)[0] for rule in rules})
    print(best, trial(best))
    if method != Method.STREAMING:
        return [trial(best)]
    grid = itertools.product(*WAITS.values())
    rules = [replace(best, **dict(zip(WAITS, values, strict=True))) for values in grid]
    frontier = [(0, 0)]
    for rule in sorted(rules, key=lambda rule: trial(rule)[1]):
        if trial(rule)[0] > frontier[-1][0]:
            frontier.append(trial(rule))
            print({name: getattr(rule, name) for name in WAITS}, trial(rule))
    return frontier[1:]


def plot(frontiers, path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(6, 3.2), layout="constrained")
    for method, points in frontiers.items():
        scores, waits = zip(*points, strict=True)
        axes.plot(waits, scores, marker="o", markersize=4, label=method)
    axes.set(xlabel="Words waited before a mark is committed", ylabel="F1", xlim=0)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("methods", type=Method, nargs="+")
    parser.add_argument("--source", default="en")
    parser.add_argument("--punctuator", action="append")
    parser.add_argument("--words", type=int, default=20_000)
    parser.add_argument("--plot", help="needs matplotlib: uv run --with matplotlib")
    arguments = parser.parse_args()
    data = sample(arguments.file, arguments.source, arguments.words)
    frontiers = {}
    for method in arguments.methods:
        punctuator = catalogue(method, arguments.punctuator, 1).load(arguments.source)
        frontiers[method] = tune(punctuator, method, *data)
    if arguments.plot:
        plot(frontiers, arguments.plot)


if __name__ == "__main__":
    main()
