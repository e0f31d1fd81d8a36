"""Runs the segmenter without Redis, for the file commands and the evaluation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future

from decalage.protocol.messages import ClientMessage, End, Hypothesis
from decalage.protocol.stages import Open, Segments, Turn, Update
from decalage.protocol.words import spaced_words
from decalage.segmenter.core import Segmenter
from decalage.segmenter.punctuator import Punctuator
from decalage.segmenter.state import Talk

CHUNK_WORDS = 256


class LocalSession:
    """One session on a simulated clock, on which computing takes no time."""

    def __init__(
        self, load: Callable[[str], Punctuator], source: str, targets: Sequence[str] = ()
    ) -> None:
        def request(language: str) -> Future[Punctuator]:
            loaded = Future[Punctuator]()
            loaded.set_result(load(language))
            return loaded

        self._core = Segmenter(request)
        self._wake_at: float | None = None
        self.state: Talk | None = None
        self.send(Open(stream="local", source=source, targets=list(targets)))

    def send(self, message: ClientMessage | Open, at: float = 0.0) -> list[tuple[float, Segments]]:
        """Let time pass until `at` and deliver `message`. Return what came out, and when."""
        outputs = []
        while self._wake_at is not None and self._wake_at < at:
            outputs += self._turn([], self._wake_at)
        outputs += self._turn([Update(arrived=at, forwarded=at, message=message)], at)
        while self._wake_at == at:  # work that was put off
            outputs += self._turn([], at)
        return outputs

    def _turn(self, updates: list[Update], now: float) -> list[tuple[float, Segments]]:
        turn = Turn(self.state, updates)
        self._core.process([turn], lambda: now)
        self.state, self._wake_at = turn.state, turn.wake_at
        return [(now, turn.forward)] if turn.forward else []


def final_texts(outputs: Iterable[tuple[float, Segments]]) -> list[str]:
    sentences = (segment.sentence for _, output in outputs for segment in output.segments)
    return [sentence.text for sentence in sentences if sentence.final]


def punctuate(text: str, language: str, load: Callable[[str], Punctuator]) -> Iterator[str]:
    """The sentences of a whole text, wherever its lines break."""
    session = LocalSession(load, language)
    words = spaced_words(text)
    for start in range(0, len(words), CHUNK_WORDS):
        chunk = "".join(words[start : start + CHUNK_WORDS])
        yield from final_texts(session.send(Hypothesis(final=chunk)))
    yield from final_texts(session.send(End()))
