"""Speaks a talk into a session and shows its captions."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Sequence

from rich.console import Console
from rich.live import Live
from rich.text import Text

from decalage.client import Captions, ServerError, Speaker
from decalage.formats.recording import Recorded
from decalage.protocol.events import Error
from decalage.protocol.glossary import Glossary
from decalage.protocol.messages import Hypothesis


async def paced(recording: Sequence[Recorded], speed: float) -> AsyncIterator[Hypothesis]:
    began = time.monotonic()
    for line in recording:
        await asyncio.sleep(began + line.at / speed - time.monotonic() if speed else 0)
        yield line


class Display:
    """Finals go to stdout. A terminal also shows the drafts, dimmed, beneath them."""

    def __init__(self, printed: Sequence[str]) -> None:
        self._printed = printed
        self._tails: dict[str, str] = {}
        self.live = Live(
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=sys.stdout.isatty(),
        )

    def show(self, captions: Captions) -> None:
        language = captions.language
        label = f"{language}\t" if len(self._printed) > 1 else ""
        for sentence in captions.sentences:
            if sentence.final and not sentence.hidden and language in self._printed:
                print(f"{label}{sentence.text}", flush=True)
        if not self.live.console.is_terminal:
            return
        self._tails[language] = " ".join(s.text for s in captions.sentences if not s.final)
        lines = (f"{language}\t{tail}" for language, tail in self._tails.items() if tail)
        self.live.update(Text("\n".join(lines), style="dim"), refresh=True)


async def play(
    speaker: Speaker, recording: Sequence[Recorded], speed: float, *, with_source: bool = False
) -> None:
    await speak(speaker, paced(recording, speed), with_source=with_source)


async def speak(
    speaker: Speaker,
    hypotheses: AsyncIterator[Hypothesis],
    glossary: Glossary | None = None,
    *,
    with_source: bool = False,
    note: str = "",
) -> None:
    """Send a whole talk and show its captions. A `note` is printed with the session's id."""
    async with speaker as talk:
        if note:
            print(f"Session {talk.ready.session}: {note}", file=sys.stderr)
        if glossary is not None:
            await talk.configure(glossary=glossary)
        source = [talk.ready.source or ""] if with_source or not talk.ready.targets else []
        sending = asyncio.create_task(_send(talk, hypotheses))
        try:
            await _show(talk, Display(source + talk.ready.targets))
        finally:
            # What the server refused reaches the reader too, which knows the cause.
            sending.cancel()
            [fault] = await asyncio.gather(sending, return_exceptions=True)
    if isinstance(fault, Exception):
        raise fault


async def _send(talk: Speaker, hypotheses: AsyncIterator[Hypothesis]) -> None:
    try:
        async for line in hypotheses:
            await talk.send(
                line.final, line.partial, start=line.start, end=line.end, speaker=line.speaker
            )
    except Exception:
        await talk.end()  # what was said before the fault is still captioned
        raise
    await talk.end()


async def _show(talk: Speaker, display: Display) -> None:
    """A worker's error does not stop a live talk, but the command fails in the end."""
    fault = None
    with display.live:
        async for event in talk.events():
            if isinstance(event, Captions):
                display.show(event)
            elif isinstance(event, Error):
                fault = ServerError(event.code, event.message, event.seq)
                if event.cursor is None:
                    break
                print(f"warning: {event.message}", file=sys.stderr)
    if fault:
        raise fault
