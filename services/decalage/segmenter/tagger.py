"""The trained tagger, on the runtime that suits the device."""

from collections.abc import Callable, Sequence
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


class TrainedTagger:
    def __init__(self, folder: Path, threads: int, runtime: Runtime = "cpu") -> None:
        """Open a trained punctuator, converting it if this is its first use."""
        manifest = Manifest.read(folder)
        self.spellings = manifest.spelling_of()
        self._run: Callable[[Ints], Sequence[Floats]]
        if runtime == "torch-cuda":
            from decalage.segmenter.on_torch import replayed

            tokenizer, self._run = fetch(manifest.base, "tokenizer.json"), replayed(folder, "cuda")
        else:
            base_files = sorted(Path(manifest.base).glob("*.safetensors"))
            ready = converted(_CONVERTER, str(folder), base_files, int8=runtime == "cpu")
            tokenizer = ready / "tokenizer.json"
            if runtime == "cpu":
                self._run = Graph(ready / "tagger.onnx", threads)
            else:
                from decalage.segmenter.on_torch import bound

                self._run = bound(ready / "tagger.onnx", "cuda")
        self._tokenizer = WordTokenizer(tokenizer)

    def tag(self, words: Sequence[str]) -> list[Score]:
        """Score every word of one span."""
        ids, last = self._tokenizer.encode(words)
        logits = self._run(np.array([ids]))[0][0, last]
        marks, cases = logits[:, : len(Mark)], logits[:, len(Mark) :].argmax(-1)
        marks = marks - np.logaddexp.reduce(marks, axis=-1, keepdims=True)
        return [
            Score(tuple(row), Case(case))
            for row, case in zip(marks.astype(float).round(3).tolist(), cases.tolist(), strict=True)
        ]
