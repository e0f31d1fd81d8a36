"""Sound from a microphone or a file. Each piece is all that has come since the last."""

import queue
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from decalage.errors import UserError
from decalage.listening.agreement import RATE, Audio

STEP_S = 1.0
# A recogniser that has fallen behind catches up in pieces of this length, and loses nothing.
LONGEST_STEP_S = 8.0


def read_audio(file: str) -> Audio:
    """The sound of any audio or video file, or of standard input for `-`."""
    from av.error import FFmpegError
    from faster_whisper import decode_audio

    try:
        with open(sys.stdin.fileno() if file == "-" else file, "rb") as stream:  # noqa: PTH123
            audio: Audio = decode_audio(stream, RATE)
    except (OSError, FFmpegError, IndexError) as error:
        cause = getattr(error, "strerror", None) or "it holds no sound"
        raise UserError(f"cannot read {file} as audio: {cause}") from error
    return audio


def played(audio: Audio, speed: float, stop: threading.Event) -> Iterator[Audio]:
    began, given = time.monotonic(), 0
    while given < len(audio):
        due = min(len(audio), given + round(STEP_S * RATE))
        if stop.wait(began + due / RATE / speed - time.monotonic()):
            return
        reached = max(due, round((time.monotonic() - began) * speed * RATE))
        piece = audio[given : min(reached, given + round(LONGEST_STEP_S * RATE))]
        given += len(piece)
        yield piece


@contextmanager
def microphone(name: str | None, stop: threading.Event) -> Iterator[Iterator[Audio]]:
    """`name` is a device's number, or part of its name."""
    try:
        import sounddevice
    except OSError as error:
        raise UserError("a microphone needs PortAudio; on Debian, install libportaudio2") from error

    blocks: queue.SimpleQueue[Audio] = queue.SimpleQueue()
    try:
        stream = sounddevice.InputStream(
            RATE,
            blocksize=round(STEP_S * RATE / 10),
            device=int(name) if name and name.isdigit() else name,
            channels=1,
            dtype="float32",
            callback=lambda block, *_: blocks.put(block[:, 0].copy()),
        )
    except (ValueError, sounddevice.PortAudioError) as error:
        found = [d["name"] for d in sounddevice.query_devices() if d["max_input_channels"]]
        raise UserError(
            f"cannot open the microphone: {error}; found: {', '.join(found) or 'none'}"
        ) from error

    def pieces() -> Iterator[Audio]:
        stream.start()  # only now, so that nothing said while the models load is sent
        while not (stop.is_set() and blocks.empty()):
            while blocks.qsize() < 10 and not stop.wait(STEP_S / 20):
                if not stream.active:
                    raise UserError("the microphone stopped")
            if stop.is_set():
                stream.stop()
            if count := min(blocks.qsize(), round(10 * LONGEST_STEP_S / STEP_S)):
                yield np.concatenate([blocks.get() for _ in range(count)])

    with closing(stream):
        yield pieces()
