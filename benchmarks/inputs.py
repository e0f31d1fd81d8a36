"""Times what reads and writes text around the pipeline, on small and large inputs.

uv run python benchmarks/inputs.py [--audio talk.wav] [--whisper openai/whisper-base]
"""

import argparse
import json
import tempfile
import threading
import time
import timeit
from pathlib import Path
from statistics import median

from decalage.documents import split_sentences, translate_file
from decalage.formats import adapter
from decalage.formats.logs import read_log
from decalage.glossaries import read_glossary
from decalage.protocol.events import Captions, Sentence
from decalage.subtitles import render
from decalage.subtitles.rolling import Rolling

TEXT = Path(__file__).with_name("demo_talk.txt").read_text(encoding="utf-8")
WORDS = TEXT.split()
WORD_S = 0.4


def speech(count):
    return [WORDS[i % len(WORDS)] for i in range(count)]


def report(name, work):
    runs, seconds = timeit.Timer(work).autorange()
    print(f"{name:52}{1000 * seconds / runs:10.3f} ms")


def partials(count):
    """A partial result of `count` words in each format, with word times where it has them."""
    words = speech(count)
    text, end = " ".join(words), count * WORD_S
    timed = [{"word": w, "start": i * WORD_S, "end": (i + 1) * WORD_S} for i, w in enumerate(words)]
    items = [{"Content": w["word"], "StartTime": w["start"], "EndTime": w["end"]} for w in timed]
    ms = [{"text": w["word"], "start": 1000 * w["start"], "end": 1000 * w["end"]} for w in timed]
    best = {"alternatives": [{"transcript": text, "words": timed}]}
    aws = {"IsPartial": True, "Alternatives": [{"Transcript": text, "Items": items}]}
    tokens = {"tokens": [f" {w}" for w in words], "timestamps": [w["start"] for w in timed]}
    frames = {
        "vosk": {"partial": text, "partial_result": timed},
        "deepgram": {"channel": best, "start": 0, "duration": end},
        "aws": {"Transcript": {"Results": [aws]}},
        "assemblyai": {"turn_order": 0, "end_of_turn": False, "words": ms},
        "google": {"results": [{"alternatives": [{"transcript": text}], "resultEndTime": "9s"}]},
        "azure": {"Text": text, "Offset": 0, "Duration": end * 1e7},
        "webspeech": {"results": [{"isFinal": False, "transcript": text}]},
        "sherpa-onnx": {"text": text, "segment": 0, **tokens},
    }
    line = f"0 {end * 1000:.0f}  {text}"
    return {name: json.dumps(frame) for name, frame in frames.items()} | {
        "whisper-streaming": line,
        "elitr": line,
    }


def time_adapters():
    for count in (20, 2000):
        for name, frame in partials(count).items():
            report(f"{name}, a frame of {count} words", lambda n=name, f=frame: adapter(n).feed(f))
    finals = [{"isFinal": True, "transcript": f" {word} and so on"} for word in speech(1000)]
    reader, frame = adapter("webspeech"), json.dumps({"results": finals})
    report("webspeech, a frame that lists 1000 earlier finals", lambda: reader.feed(frame))


def time_talk(name, count, folder):
    words = speech(count)
    text = " ".join(words)
    sentences = [
        Sentence(index=i, text=sentence, final=True, words=1, start=5 * i, end=5 * i + 4)
        for i, sentence in enumerate(split_sentences(text, "en"))
    ]
    subtitles = render(sentences, "en", "srt").splitlines()
    log = folder / "vosk.log"
    utterances = ((" ".join(words[i - i % 10 : i + 1]), i % 10 == 9) for i in range(count))
    log.write_text(
        "\n".join(json.dumps({"text" if end else "partial": t}) for t, end in utterances)
    )
    report(f"{name}: read a Vosk log", lambda: read_log(log))
    report(f"{name}: write SRT", lambda: render(sentences, "en", "srt"))
    report(
        f"{name}: translate SRT, less the model",
        lambda: translate_file(subtitles, "en", "de", list),
    )
    report(
        f"{name}: translate text, less the model", lambda: translate_file([text], "en", "de", list)
    )
    rolling, captions = Rolling(2, 42, drafts=True), Captions(language="en", sentences=sentences)
    report(f"{name}: catch up a text file", lambda: (rolling.take(captions), rolling.text()))


def time_glossaries(folder):
    file = folder / "glossary.csv"
    for count in (20, 2000):
        file.write_text("source,de,fr\n" + "".join(f"term {i},Wort,mot\n" for i in range(count)))
        report(f"a glossary of {count} terms", lambda: read_glossary(file))


def time_listening(file, model):
    from decalage.listening.agreement import RATE
    from decalage.listening.recogniser import Recogniser
    from decalage.listening.sound import played, read_audio

    audio, recogniser = read_audio(file), Recogniser(model, "en", [], threads=1)
    began = time.monotonic()
    count = sum(len(heard.final) for heard in recogniser.transcribe(audio))
    print(f"{len(audio) / RATE:.0f} s of sound, {count} words: {time.monotonic() - began:.1f} s")
    began, shown, final = time.monotonic(), [], []
    for heard in recogniser.follow(played(audio, 1, threading.Event())):
        lags = [time.monotonic() - began - word.end for word in [*heard.final, *heard.partial]]
        shown += lags[len(shown) - len(final) :]
        final += lags[: len(heard.final)]
    print(
        f"live, a word is sent after {median(shown):.1f} s, and final after {median(final):.1f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audio", help="time `listen` on this recording instead")
    parser.add_argument("--whisper", default="openai/whisper-base")
    arguments = parser.parse_args()
    if arguments.audio:
        time_listening(arguments.audio, arguments.whisper)
        return
    time_adapters()
    with tempfile.TemporaryDirectory() as folder:
        time_glossaries(Path(folder))
        time_talk("a minute", 150, Path(folder))
        time_talk("ten hours", 90_000, Path(folder))


if __name__ == "__main__":
    main()
