"""The `listen` command."""

import asyncio
import signal
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from decalage.cli import options, speaking
from decalage.errors import UserError
from decalage.loopback import DEFAULT_URL
from decalage.protocol.languages import language_of
from decalage.protocol.messages import Hypothesis


def listen(
    file: Annotated[
        str | None, Argument(help="Audio or video, or - for standard input; else the microphone")
    ] = None,
    to: speaking.Targets = None,
    source: options.Source = "en",
    whisper: Annotated[
        str, Option(envvar="DECALAGE_WHISPER", help="The Whisper model: a hub name or a folder")
    ] = "openai/whisper-base",
    microphone: Annotated[str | None, Option(help="Its number, or part of its name")] = None,
    speed: options.Speed = 1.0,
    glossary: speaking.GlossaryFile = None,
    steadiness: speaking.Steadiness = None,
    session: speaking.Session = None,
    room: speaking.Room = None,
    url: Annotated[str | None, Option(envvar="DECALAGE_URL", help="The server")] = None,
    token: speaking.Token = None,
    threads: options.Threads = options.WORKER_THREADS,
) -> None:
    """Recognise a microphone or an audio file on this machine, and print the captions.

    It runs a server of its own, unless you name a --url, a --session or a --room.
    """
    require_extra()
    from decalage.cli.playing import speak
    from decalage.client import Speaker
    from decalage.glossaries import read_glossary
    from decalage.listening import sound
    from decalage.listening.recogniser import Recogniser

    terms = read_glossary(glossary) if glossary else None
    stop = threading.Event()
    with ExitStack() as stack:
        audio = sound.read_audio(file) if file else None
        live = None if file else stack.enter_context(sound.microphone(microphone, stop))
        spellings = [term["source"] for term in terms or ()]
        recogniser = Recogniser(whisper, language_of(source), spellings, threads)
        if audio is None:
            heard = recogniser.follow(live or ())
        elif speed:
            heard = recogniser.follow(sound.played(audio, speed, stop))
        else:
            heard = recogniser.transcribe(audio)
        name = speaking.session_for("listen", session, room)
        if not (url or session or room):
            url = _own_server(stack)
            print(f"While it runs: {url}/view?session={name}", file=sys.stderr)
        speaker = Speaker(
            name,
            room=room,
            source=source,
            targets=to or (),
            steadiness=steadiness,
            url=url or DEFAULT_URL,
            token=token,
        )
        _stop_on_signal(stop)
        note = "listening; Ctrl-C ends the talk"
        asyncio.run(speak(speaker, _from_thread(heard, stop, is_live=not file), terms, note=note))


def require_extra() -> None:
    if not all(map(find_spec, ("faster_whisper", "sounddevice", "transformers"))):
        raise UserError("this needs the listen extra; in a clone, run: pip install '.[listen]'")


def _own_server(stack: ExitStack) -> str:
    from decalage.cli.supervisor import pipeline

    data_dir = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    flags: dict[str, list[str]] = {"segmenter": [], "translator": []}
    return stack.enter_context(pipeline("127.0.0.1", 0, data_dir, None, None, flags)).url


def _stop_on_signal(stop: threading.Event) -> None:
    """The first signal finishes the talk; a second one does not wait for that."""

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)


async def _from_thread(
    heard: Iterator[Hypothesis], stop: threading.Event, *, is_live: bool
) -> AsyncIterator[Hypothesis]:
    """After `stop`, a microphone still has its last words to give."""
    try:
        while hypothesis := await asyncio.to_thread(next, heard, None):
            yield hypothesis
            if stop.is_set() and not is_live:
                return
    finally:
        stop.set()
