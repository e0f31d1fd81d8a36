"""The trained tagger on ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from decalage.models.cache import converted
from decalage.models.runtime import Graph
from decalage.segmenter.folder import Manifest
from decalage.segmenter.labels import Case, Mark
from decalage.segmenter.punctuator import Score
from decalage.segmenter.tokens import WordTokenizer


class OnnxTagger:
    def __init__(self, folder: Path, threads: int) -> None:
        """Open a trained punctuator, converting it if this is its first use."""
        manifest = Manifest.read(folder)
        self.spellings = manifest.spelling_of()
        base_files = sorted(Path(manifest.base).glob("*.safetensors"))
        ready = converted("decalage.segmenter.convert", str(folder), base_files)
        self._tokenizer = WordTokenizer(ready / "tokenizer.json")
        self._graph = Graph(ready / "tagger.onnx", threads)

    def tag(self, words: Sequence[str]) -> list[Score]:
        """Score every word of one span."""
        ids, last = self._tokenizer.encode(words)
        logits = self._graph(np.array([ids]))[0][0, last]
        marks, cases = logits[:, : len(Mark)], logits[:, len(Mark) :].argmax(-1)
        marks = marks - np.logaddexp.reduce(marks, axis=-1, keepdims=True)
        return [
            Score(tuple(row), Case(case))
            for row, case in zip(marks.astype(float).round(3).tolist(), cases.tolist(), strict=True)
        ]
