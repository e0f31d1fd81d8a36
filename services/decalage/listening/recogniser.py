"""Whisper, through faster-whisper."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse
from pathlib import Path
from textwrap import shorten

from faster_whisper import WhisperModel

from decalage.errors import UserError
from decalage.listening.agreement import (
    Agreement,
    Audio,
    Heard,
    hypothesis,
    is_made_up,
    whole_words,
)
from decalage.models.cache import converted
from decalage.protocol.messages import Hypothesis

# Whisper's prompt has room for little, and the text before the clip goes there too.
HINT_CHARACTERS = 150
# A poor result is tried once more. Further tries would hold up the talk.
TEMPERATURES = (0.0, 0.4)


def prepare(model: str) -> Path:
    """The folder of a hub name or folder, converted if it has not been."""
    if Path(model, "model.bin").is_file():
        return Path(model)
    return converted("decalage.listening.convert", model) / "whisper"


class Recogniser:
    def __init__(self, model: str, language: str, terms: Sequence[str], threads: int) -> None:
        """`terms` are spellings that it should expect."""
        self._model = WhisperModel(str(prepare(model)), device="cpu", cpu_threads=threads)
        if language not in self._model.supported_languages:
            known = ", ".join(self._model.supported_languages)
            raise UserError(f"{model} does not recognise {language}; supported: {known}")
        self._language = language
        self._terms = shorten(", ".join(terms), HINT_CHARACTERS, placeholder="")

    def transcribe(self, audio: Audio) -> Iterator[Hypothesis]:
        """A whole recording, heard once, so that every word is final."""
        passages = filterfalse(is_made_up, self._passages(audio, self._terms))
        return (hypothesis(whole_words(passage)) for passage in passages)

    def follow(self, pieces: Iterable[Audio]) -> Iterator[Hypothesis]:
        """Sound that is still coming: a hypothesis for each piece."""
        return map(Agreement(self._clip).hear, pieces)

    def _clip(self, audio: Audio, before: str) -> list[Heard]:
        passages = list(self._passages(audio, self._terms, before))
        if any(map(is_made_up, passages)):  # given little speech, Whisper recites its prompt
            passages = list(self._passages(audio))
        return [word for passage in filterfalse(is_made_up, passages) for word in passage]

    def _passages(self, audio: Audio, terms: str = "", before: str = "") -> Iterator[list[Heard]]:
        """The words in `audio`, a few at a time. `before` is the text that led up to it."""
        segments, _ = self._model.transcribe(
            audio,
            language=self._language,
            beam_size=1,
            temperature=TEMPERATURES,
            initial_prompt=before or None,
            hotwords=terms or None,
            word_timestamps=True,
            # Whisper makes up words for silence and noise, so it hears only what holds a voice.
            vad_filter=True,
        )
        for segment in segments:
            yield [Heard(w.word, float(w.start), float(w.end)) for w in segment.words]
