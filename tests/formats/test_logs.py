import json

import pytest

from decalage.errors import UserError
from decalage.formats.logs import read_log

BEST = {"alternatives": [{"transcript": "green tea"}]}
LOGS = {
    "replay": [{"at": 0, "partial": "green"}, {"at": 1, "final": "green tea"}],
    "vosk": [{"partial": "green"}, {"text": "green tea"}],
    "deepgram": [
        {"type": "Metadata", "duration": 0},
        {"channel": BEST, "start": 0, "duration": 1, "is_final": True},
    ],
    "aws": [{"Transcript": {"Results": [{"IsPartial": False, **BEST}]}}],
    "assemblyai": [
        {"type": "Begin"},
        {"type": "Turn", "turn_order": 0, "end_of_turn": True, "transcript": "green tea"},
    ],
    "google": [{"results": [{"isFinal": True, "resultEndTime": "1s", **BEST}]}],
    "azure": [{"RecognitionStatus": "Success", "DisplayText": "green tea"}],
    "webspeech": [{"resultIndex": 0, "results": [{"isFinal": True, **BEST}]}],
    "whisper-streaming": [{"text": " green tea", "emission_time": 1, "is_final": True}],
    "sherpa-onnx": [{"text": "green tea", "segment": 0, "is_final": True}],
}


@pytest.fixture
def read(tmp_path):
    def read(text, kind=None):
        (tmp_path / "talk.log").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        return read_log(tmp_path / "talk.log", kind)

    return read


def heard(recording):
    parts = [line.final for line in recording] + [recording[-1].partial]
    texts = (p if isinstance(p, str) else " ".join(timed.word for timed in p) for p in parts)
    return " ".join(filter(None, texts))


@pytest.mark.parametrize("kind", LOGS)
def test_a_json_log_is_told_by_its_keys_however_it_is_laid_out(read, kind):
    expected = read("\n".join(map(json.dumps, LOGS[kind])), kind)
    assert heard(expected) == "green tea"
    assert read("\n\n".join(json.dumps(frame, indent=2) for frame in LOGS[kind])) == expected
    assert read(json.dumps(LOGS[kind])) == expected


@pytest.mark.parametrize(
    ("text", "words", "arrivals"),
    [
        ("1200.5 0 500 green...\n1900.5 0 900 green tea.", "green tea.", [1.2005, 1.9005]),
        ("0 500  green\n\n480 900  tea.", "green tea.", [0.5, 0.9]),
        ('{"text": "green tea", "segment": 0}\nDone!', "green tea", [0.8, 0.8]),
        ('{"partial": "green", "at": 3}\n{"text": "green tea", "at": 5}', "green tea", [3, 5]),
        ("\x1b[32m10 20 years\x1b[0m\nago", "10 20 years ago", [0, 0.4, 0.8, 1.2]),
        ("1\n00:00:01,000 --> 00:00:02,500\n<i>Green\ntea.</i>", "Green tea.", [2.5]),
        ("[Music] hello", "[Music] hello", [0, 0.4]),
    ],
)
def test_a_log_is_paced_by_its_arrivals_or_its_audio_or_its_words(read, text, words, arrivals):
    recording = read(text)
    assert heard(recording) == words
    assert [line.at for line in recording] == pytest.approx(arrivals)


@pytest.mark.parametrize(
    ("text", "kind", "cause"),
    [
        (json.dumps({"results": [{"isFinal": True, **BEST}]}), None, "give --format"),
        ("0 1 a\n0 2 b\n" + "".join(f"{i} {i + 1} c\n" for i in range(2, 9)), None, "--format"),
        ('{"partial": "a"}\n{\n"text": "a"\n}\n{"text": []}', None, "line 5: .* vosk: text"),
        ('{"text": "a"}\n{"text": ', None, "line 2: invalid JSON"),
        ("10 20 years ago", None, "--format"),
        ("hello", "kaldi", "supported: replay, text, subtitles, vosk"),
    ],
)
def test_a_doubtful_log_is_refused(read, text, kind, cause):
    with pytest.raises(UserError, match=cause):
        read(text, kind)
