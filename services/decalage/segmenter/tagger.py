"""The trained tagger, on the runtime that suits the device."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from decalage.models.cache import converted
from decalage.models.devices import Runtime
from decalage.models.hub import fetch
from decalage.models.runtime import Floats, Graph, Ints
from decalage.segmenter.folder import Manifest
from decalage.segmenter.labels import Case, Mark
from decalage.segmenter.punctuator import Score
from decalage.segmenter.tokens import WordTokenizer

_CONVERTER = "decalage.segmenter.convert"
# More would not stay in the CPU's cache.
SPANS_AT_ONCE = 5

Spans = Sequence[list[int]]


class TrainedTagger:
    def __init__(self, folder: Path, threads: int, runtime: Runtime = "cpu") -> None:
        """Open a trained punctuator, converting it if this is its first use."""
        manifest = Manifest.read(folder)
        self.spellings = manifest.spelling_of()
        self._run: Callable[[Spans], list[Floats]]
        if runtime == "torch-cuda":
            from decalage.segmenter.on_torch import replayed

            tokenizer = fetch(manifest.base, "tokenizer.json")
            self._run = partial(_one_by_one, replayed(folder, "cuda"))
        else:
            base_files = sorted(Path(manifest.base).glob("*.safetensors"))
            ready = converted(_CONVERTER, str(folder), base_files, int8=runtime == "cpu")
            tokenizer = ready / "tokenizer.json"
            if runtime == "cpu":
                self._run = partial(_packed, Graph(ready / "tagger.onnx", threads))
            else:
                from decalage.segmenter.on_torch import bound

                self._run = partial(_one_by_one, bound(ready / "tagger.onnx", "cuda"))
        self._tokenizer = WordTokenizer(tokenizer)

    def tag(self, words: Sequence[str]) -> list[Score]:
        """Score every word of one span."""
        return self.tag_all([words])[0]

    def tag_all(self, spans: Sequence[Sequence[str]]) -> list[list[Score]]:
        encoded = list(map(self._tokenizer.encode, spans))
        order = sorted(range(len(spans)), key=lambda at: len(encoded[at][0]))
        scores = {}
        for start in range(0, len(order), SPANS_AT_ONCE):
            chosen = order[start : start + SPANS_AT_ONCE]
            for at, logits in zip(chosen, self._run([encoded[i][0] for i in chosen]), strict=True):
                scores[at] = _scores(logits[encoded[at][1]])
        return [scores[at] for at in range(len(spans))]


def _one_by_one(run: Callable[[Ints], Sequence[Floats]], spans: Spans) -> list[Floats]:
    return [run(np.array([ids]))[0][0] for ids in spans]


def _packed(graph: Graph, spans: Spans) -> list[Floats]:
    """End to end, so that they share one reading of the weights. See `network.Packing`."""
    lengths = np.array([len(ids) for ids in spans])
    is_token = np.arange(lengths.max()) < lengths[:, None]
    table = (is_token.cumsum() - 1).reshape(is_token.shape)
    mask = np.where(is_token, np.float32(0), np.float32(-1e9))[:, None, None]
    cells = np.flatnonzero(is_token)[None]
    (logits,) = graph(np.concatenate(spans)[None], table, mask, cells, cells % lengths.max())
    return np.split(logits[0], lengths.cumsum()[:-1])


def _scores(logits: Floats) -> list[Score]:
    marks, cases = logits[:, : len(Mark)], logits[:, len(Mark) :].argmax(-1)
    marks = marks - np.logaddexp.reduce(marks, axis=-1, keepdims=True)
    return [
        Score(tuple(row), Case(case))
        for row, case in zip(marks.astype(float).round(3).tolist(), cases.tolist(), strict=True)
    ]
