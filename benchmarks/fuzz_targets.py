"""Each parser that takes a client's text, with a sample to start fuzzing from.

A parser may refuse its input in its documented way. Anything else that it raises is a crash.
"""

from contextlib import suppress
from types import SimpleNamespace

from pydantic import ValidationError
from starlette.datastructures import QueryParams

from decalage import documents, formats, subtitles
from decalage.errors import UserError
from decalage.ingest import access
from decalage.ingest.query import Query
from decalage.protocol.codes import RefusalError
from decalage.protocol.events import Sentence
from decalage.protocol.messages import CLIENT_MESSAGE, explain

# For a recogniser's format, each line is a frame.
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


PARSERS = {"message": message, "query": query, "host": access._loopback_port}
PARSERS |= {"document": document, "subtitles": rendered}
PARSERS |= {name: stream_of(name) for name in formats.FORMATS}
TARGETS = [(parse, SEEDS[name]) for name, parse in PARSERS.items()]
