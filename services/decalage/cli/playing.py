"""Plays a recording into a session and shows its captions."""

import asyncio
import sys
import time
from collections.abc import Sequence

from rich.console import Console
from rich.live import Live
from rich.text import Text

from decalage.client import Captions, Speaker
from decalage.ingest.recording import Recorded


async def send_recording(talk: Speaker, recording: Sequence[Recorded], speed: float) -> None:
    began = time.monotonic()
    for line in recording:
        await asyncio.sleep(began + line.at / speed - time.monotonic() if speed else 0)
        await talk.send(
            line.final, line.partial, start=line.start, end=line.end, speaker=line.speaker
        )
    await talk.end()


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
            if sentence.final and language in self._printed:
                print(f"{label}{sentence.text}", flush=True)
        self._tails[language] = " ".join(s.text for s in captions.sentences if not s.final)
        lines = (f"{language}\t{tail}" for language, tail in self._tails.items() if tail)
        self.live.update(Text("\n".join(lines), style="dim"), refresh=True)


async def play(
    speaker: Speaker, recording: Sequence[Recorded], speed: float, *, with_source: bool = False
) -> None:
    async with speaker as talk:
        source = [talk.ready.source or ""] if with_source or not talk.ready.targets else []
        display = Display(source + talk.ready.targets)
        sending = asyncio.create_task(send_recording(talk, recording, speed))
        try:
            with display.live:
                async for captions in talk.captions():
                    display.show(captions)
        finally:
            # Whatever stopped the sending also reaches the reader, which knows the cause.
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)
