import html
import random
import subprocess
from itertools import pairwise

import pysubs2
import pytest

from decalage.protocol.events import Sentence
from decalage.subtitles import render
from decalage.subtitles.breaks import cues_of
from harness import SPEECH


def sentences(*spans):
    return [
        Sentence(index=i, text=text, final=True, words=1, start=start, end=end)
        for i, (start, end, text) in enumerate(spans)
    ]


def through_ffmpeg(written, kind):
    """The cues as a player reads them."""
    command = ["ffmpeg", "-v", "warning", "-i", "-", "-f", "ass", "-"]
    result = subprocess.run(command, input=written, capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (0, ""), kind
    return pysubs2.SSAFile.from_string(result.stdout)


def test_both_kinds_are_written_as_their_specifications_say():
    talk = sentences((1, 2.5, "Tea & cake."), (3600, 3600, "Yes."))
    assert render(talk, "en", "srt") == (
        "1\n00:00:01,000 --> 00:00:02,500\nTea & cake.\n\n"
        "2\n01:00:00,000 --> 01:00:01,000\nYes.\n\n"
    )
    assert render(talk[:1], "en", "vtt") == (
        "WEBVTT\n\n1\n00:00:01.000 --> 00:00:02.500\nTea &amp; cake.\n\n"
    )
    assert (render([], "en", "srt"), render([], "en", "vtt")) == ("", "WEBVTT\n\n")


def test_lines_and_cues_break_at_clauses():
    text = (
        "When the last train had left the station, we walked home along the river, "
        "and nobody said a word until we reached the door."
    )
    assert cues_of(text, "en") == [
        ["When the last train had left the station,", "we walked home along the river,"],
        ["and nobody said a word", "until we reached the door."],
    ]


@pytest.mark.parametrize(
    ("language", "filler", "number"),
    [
        ("fr", "mot ", "1 250 000 €"),
        ("de", "Wort ", "3,5 Millionen"),
        ("en", "word ", "two hundred twenty five percent"),
        ("zh", "字", "三千五百二十"),
        ("zh", "字", "1,250.5万"),
    ],
)
def test_no_break_falls_inside_a_number(language, filler, number):
    for before in range(40):
        text = f"{filler * before}{number} {filler * 12}"
        lines = [line for cue in cues_of(text, language) for line in cue]
        assert any(number in line for line in lines)


def test_chinese_lines_are_shorter_and_never_open_with_a_mark():
    text = "最后一班火车离开车站以后，我们沿着河边慢慢地走回家，一路上谁也没有说一句话。"
    lines = [line for cue in cues_of(text, "zh") for line in cue]
    assert lines == [
        "最后一班火车离开车站以后，",
        "我们沿着河边慢慢地走回家，",
        "一路上谁也没有说一句话。",
    ]


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_a_player_gets_every_word_in_cues_that_fit_and_never_overlap(kind):
    rng, spans, at = random.Random(1), [], 0.0
    for _ in range(200):
        at = max(0, at + rng.choice([-1, 0, 0, 2, 30]))
        text = " ".join(rng.choices(SPEECH.split(), k=rng.choice([1, 5, 20, 60])))
        spans.append((at, at := at + rng.choice([0, 0.01, 3, 20]), text))
    written = render(sentences(*spans), "en", kind)
    lines = [cue.plaintext.split("\n") for cue in through_ffmpeg(written, kind)]
    cues = pysubs2.SSAFile.from_string(written)
    assert " ".join(map(" ".join, lines)) == " ".join(text for _, _, text in spans)
    assert all(len(cue) <= 2 and max(map(len, cue)) <= 42 for cue in lines)
    assert all(a.start < a.end <= b.start for a, b in pairwise(cues))


@pytest.mark.parametrize("kind", ["srt", "vtt"])
@pytest.mark.parametrize(
    "text",
    [
        "<b>bold</b> <script>",
        "a < b > c &amp; d",
        r"C:\new\help \N",
        "00:00:01,000 --> 00:00:02,000",
    ],
)
def test_text_stays_text(kind, text):
    written = render(sentences((0, 2, text)), "en", kind)
    [cue] = through_ffmpeg(written, kind)
    assert cue.text.replace("\u2060", "").replace("\\\\", "\\") == text.replace("\\\\", "\\")
    body = written.strip().splitlines()[-1].replace("\u2060", "")
    assert (html.unescape(body) if kind == "vtt" else body) == text
