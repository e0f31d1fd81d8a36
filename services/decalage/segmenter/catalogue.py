"""Which punctuator serves which language, and loading them."""

import threading
from collections.abc import Mapping
from concurrent.futures import Future
from functools import cache
from pathlib import Path

from decalage.errors import UserError
from decalage.models.devices import Runtime
from decalage.segmenter.folder import Manifest
from decalage.segmenter.method import Method
from decalage.segmenter.ngram import NgramPunctuator
from decalage.segmenter.punctuator import Punctuator
from decalage.segmenter.streaming import HAN_RULE, RULE, StreamingPunctuator
from decalage.segmenter.tagger import TrainedTagger
from decalage.segmenter.window import WindowPunctuator
from decalage.segmenter.writing import WIDE_MARKS

ASSETS = Path(__file__).parent.parent / "assets"
# BCP 47's tag for "several languages"; its model serves those that have none of their own.
OTHERS = "mul"


class Catalogue:
    def __init__(
        self, method: Method, folders: Mapping[str, Path], threads: int, runtime: Runtime = "cpu"
    ) -> None:
        """`folders` adds to the shipped models, or replaces them, by language."""
        self._method = method
        shipped = {"en": ASSETS / "punctuator-en", OTHERS: ASSETS / "punctuator-mul"}
        if method == Method.NGRAM:
            shipped = {"en": ASSETS / "ngram-en"}
        for folder in folders.values():
            Manifest.read(folder)  # a wrong path should fail now, not in the middle of an event
        self._folders = {**shipped, **folders}
        self._loads: dict[tuple[str, bool], Future[Punctuator]] = {}
        self._tagger = cache(lambda key: TrainedTagger(self._folders[key], threads, runtime))

    def request(self, language: str) -> Future[Punctuator]:
        """Start loading in the background, so that other sessions carry on meanwhile."""
        key = language if language in self._folders else OTHERS, language in WIDE_MARKS
        if key not in self._loads:
            self._loads[key] = Future()
            threading.Thread(target=self._load, args=[key], daemon=True).start()
        return self._loads[key]

    def load(self, language: str) -> Punctuator:
        return self.request(language).result()

    def _load(self, key: tuple[str, bool]) -> None:
        try:
            self._loads[key].set_result(self._open(*key))
        except Exception as error:  # whoever asked for it is told
            self._loads[key].set_exception(error)

    def _open(self, key: str, is_han: bool) -> Punctuator:
        if key not in self._folders:
            raise UserError(f"the {self._method} method has only {', '.join(self._folders)}")
        if self._method == Method.NGRAM:
            return NgramPunctuator(self._folders[key])
        tagger = self._tagger(key)
        if self._method == Method.WINDOW:
            return WindowPunctuator(tagger)
        return StreamingPunctuator(tagger, HAN_RULE if is_han else RULE)
