"""Fuzzes the parsers with atheris, or a server of its own with schemathesis.

    uv run --with atheris python benchmarks/fuzz.py parsers [--seconds 60]
    uv run --with schemathesis python benchmarks/fuzz.py http [--examples 100]

A parser may refuse its input in its documented way. Anything else that it raises is a crash.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

# Each input is a byte that picks a parser, then the text. A line of it is a frame.
SEEDS = {
    "message": [
        '{"type":"hypothesis","seq":7,"final":[{"word":"a","start":1,"end":2}],"partial":"我 b"}',
        '{"type":"configure","source":"de-AT","targets":["fr"],"glossary":[{"source":"a","de":"b"}]}',
    ],
    "query": ["source=en-US&target=de&after=12.talk&format=vosk&captions=none&language=zh-Hans"],
    "host": ["[::1]:8000"],
    "document": [
        "1\n00:00:01,000 --> 00:00:03,000\n- Hi, <i>Dr. Li</i>.\n- 你好。\n",
        "WEBVTT\n\nNOTE a\n\n00:01.000 --> 00:03.000 line:0\n<v A>It is 3.5 m.\n",
    ],
    "subtitles": ["It costs 1 000,50 €, <b>or</b> --> so.\n我用iPhone，「好」。"],
    "vosk": ['{"partial":"a"}\n{"text":"a b","result":[{"word":"a","start":0,"end":1}]}'],
    "deepgram": [
        '{"type":"Results","start":0,"duration":1,"is_final":true,"channel":{"alternatives":'
        '[{"transcript":"a","words":[{"word":"a","start":0,"end":1,"speaker":0}]}]}}'
    ],
    "aws": [
        '{"Transcript":{"Results":[{"ResultId":"1","IsPartial":true,"StartTime":0,"EndTime":1,'
        '"Alternatives":[{"Transcript":"a.","Items":[{"Content":"a","Stable":true,'
        '"Type":"pronunciation","StartTime":0,"EndTime":1}]}]}]}}'
    ],
    "assemblyai": [
        '{"type":"Turn","turn_order":0,"end_of_turn":true,"transcript":"a",'
        '"words":[{"text":"a","start":0,"end":9,"word_is_final":true}]}'
    ],
    "google": [
        '{"results":[{"isFinal":true,"resultEndTime":"1.5s","alternatives":[{"transcript":"a",'
        '"words":[{"word":"a","startTime":"0s","endTime":{"seconds":1,"nanos":5}}]}]}]}'
    ],
    "azure": ['{"RecognitionStatus":"Success","DisplayText":"A.","Offset":1,"Duration":9}'],
    "webspeech": ['{"resultIndex":0,"results":[{"isFinal":true,"transcript":"a"}]}'],
    "whisper-streaming": ["2691.4 300 1380 Hello there"],
    "elitr": ["100 101 Hello\n100 200 Hello there."],
    "sherpa-onnx": ['{"text":"A B","tokens":[" A"," B"],"timestamps":[0,1],"segment":0}'],
}


def parsers():
    """One function for each name in SEEDS."""
    from pydantic import ValidationError
    from starlette.datastructures import QueryParams

    from decalage import documents, formats, subtitles
    from decalage.errors import UserError
    from decalage.ingest import access
    from decalage.ingest.query import Query
    from decalage.protocol.codes import RefusalError
    from decalage.protocol.events import Sentence
    from decalage.protocol.messages import CLIENT_MESSAGE, explain

    def message(text):
        try:
            read = CLIENT_MESSAGE.validate_json(text)
        except ValidationError as error:
            assert explain(error)
        else:  # what ingest queues, the segmenter must read back
            assert CLIENT_MESSAGE.validate_json(read.model_dump_json(exclude_none=True)) == read

    def query(text):
        names = ("source", "target", "format", "captions", "language")
        with suppress(RefusalError):
            read = Query(SimpleNamespace(query_params=QueryParams(text)), *names)
            read.after(), read.adapter(), read.languages(), read.choice("captions", "none")

    def document(text):
        with suppress(UserError):
            documents.translate_file(text.split("\n"), "en", "de", lambda sentences: sentences)

    def rendered(text):
        lines = enumerate(filter(str.strip, text.split("\n")))
        made = [Sentence(index=i, text=t, final=True, words=1, start=i, end=i) for i, t in lines]
        subtitles.render(made, "en", "srt"), subtitles.render(made, "zh", "vtt")

    def stream_of(name):
        def stream(text):
            adapter = formats.adapter(name)
            for frame in text.split("\n"):
                with suppress(ValueError):
                    for read in adapter.feed(frame):
                        message(read.model_dump_json(exclude_none=True))

        return stream

    own = {"message": message, "query": query, "host": access._loopback_port}
    own |= {"document": document, "subtitles": rendered}
    own |= {name: stream_of(name) for name in formats.FORMATS}
    assert own.keys() == SEEDS.keys(), own.keys() ^ SEEDS.keys()
    return [own[name] for name in SEEDS]


def fuzz_parsers(seconds):
    import atheris

    with atheris.instrument_imports(include=["decalage"], enable_loader_override=False):
        targets = parsers()

    def try_one(data):
        if data:
            targets[data[0] % len(targets)](data[1:].decode(errors="ignore"))

    with tempfile.TemporaryDirectory() as corpus:
        for number, texts in enumerate(SEEDS.values()):
            for i, text in enumerate(texts):
                Path(corpus, f"{number}-{i}").write_bytes(bytes([number]) + text.encode())
        flags = [f"-max_total_time={seconds}", "-timeout=5", "-rss_limit_mb=1024", "-seed=1"]
        atheris.Setup([sys.argv[0], corpus, *flags], try_one)
        atheris.Fuzz()


def fuzz_http(examples):
    from cluster import Cluster

    from decalage.client.sync import Speaker

    with Cluster(ingest_flags=["--allow-source=en"]) as cluster:
        with Speaker("talk", room="hall", targets=["de"], url=cluster.url) as talk:
            talk.send("Good morning. How are you?")
            talk.end()
            list(talk.captions())
        command = ["schemathesis", "run", f"{cluster.url}/openapi.json", "--seed=1"]
        command += [f"--max-examples={examples}"]
        command += ["--checks=not_a_server_error,response_schema_conformance"]
        # Once with the names of a real session, which is not to be deleted, and once with any.
        with tempfile.TemporaryDirectory() as folder:
            names = {"path.session": "talk", "path.room": "hall", "path.index": 0}
            lines = [f"{json.dumps(key)} = {json.dumps(value)}" for key, value in names.items()]
            Path(folder, "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
            subprocess.run([*command, "--exclude-method=DELETE"], cwd=folder, check=True)
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(command, cwd=folder, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["parsers", "http"])
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--examples", type=int, default=100)
    arguments = parser.parse_args()
    if arguments.what == "parsers":
        fuzz_parsers(arguments.seconds)
    else:
        fuzz_http(arguments.examples)


if __name__ == "__main__":
    main()
