# /// script
# requires-python = ">=3.11"
# dependencies = ["huggingface-hub", "numpy", "piper-tts", "pocketsphinx", "soxr"]
# ///
"""Speaks a text with a synthetic voice and records what a streaming recogniser makes of it.

    uv run benchmarks/record_talk.py < sentences.txt > talk.jsonl

The text has one sentence a line. Piper speaks it and PocketSphinx listens, so the replay file has
a real recogniser's errors, revisions and word times. Arrival times assume instant recognition.
"""

import json
import random
import re
import sys
from collections.abc import Iterator

import numpy as np
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from pocketsphinx import Decoder, Endpointer

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
RATE = 16_000
FRAMES_PER_SECOND = 100
UPDATE_S = 0.3


def speak(sentences: list[str]) -> bytes:
    config = hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
    voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", VOICE), config)
    style = SynthesisConfig(length_scale=1.05, noise_scale=0.4, noise_w_scale=0.4, volume=0.7)
    rng = random.Random(0)
    parts = [np.zeros(RATE // 2, np.int16)]
    for sentence in sentences:
        for chunk in voice.synthesize(sentence, style):
            parts.append(soxr.resample(chunk.audio_int16_array, chunk.sample_rate, RATE))
        # People often run one sentence into the next.
        parts.append(np.zeros(int(RATE * rng.choice([0, 0, 0.1, 0.3, 0.7])), np.int16))
    return np.concatenate([*parts, np.zeros(2 * RATE, np.int16)]).tobytes()


def heard(decoder: Decoder, offset_s: float) -> list[dict[str, object]]:
    return [
        {
            "word": re.sub(r"\(\d+\)$", "", segment.word),  # which pronunciation
            "start": round(offset_s + segment.start_frame / FRAMES_PER_SECOND, 2),
            "end": round(offset_s + (segment.end_frame + 1) / FRAMES_PER_SECOND, 2),
        }
        for segment in decoder.seg() or ()
        if segment.word[0] not in "<[("  # silence and noise
    ]


def listen(audio: bytes) -> Iterator[dict[str, object]]:
    endpointer, decoder = Endpointer(sample_rate=RATE), Decoder(samprate=RATE, loglevel="FATAL")
    size = endpointer.frame_bytes
    updated = 0.0
    for start in range(0, len(audio) - size, size):
        now = round((start + size) / 2 / RATE, 2)
        was_speech = endpointer.in_speech
        speech = endpointer.process(audio[start : start + size])
        if speech is None:
            continue
        if not was_speech:
            decoder.start_utt()
        decoder.process_raw(speech)
        if not endpointer.in_speech:
            decoder.end_utt()
            yield {"at": now, "final": heard(decoder, endpointer.speech_start)}
        elif now - updated >= UPDATE_S:
            updated = now
            yield {"at": now, "partial": heard(decoder, endpointer.speech_start)}


if __name__ == "__main__":
    for hypothesis in listen(speak([line for line in sys.stdin if line.strip()])):
        print(json.dumps(hypothesis, separators=(",", ":")))
