import textwrap

import pytest

from decalage.documents import split_sentences, translate_file
from decalage.errors import UserError
from harness import SPEECH


def shouted(text):
    """The file with capitals for a translation, and the sentences that were asked for."""
    asked = []

    def translate(lines):
        asked.extend(lines)
        return [line.upper() for line in lines]

    return "\n".join(translate_file(text.split("\n"), "en", "de", translate)), asked


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Dr. Li paid $3.50 at example.com.", '"Why?" he asked.', "The U.S. Army left."]),
        ("de", ["Am 3. Oktober kam er.", "Warum?"]),
        ("fr", ["« Bonjour ! »", "Ça va ?"]),
        ("zh", ["你好。", "今天怎么样？"]),
    ],
)
def test_sentences_are_split_where_a_reader_would(language, sentences):
    space = "" if language == "zh" else "\n "
    assert split_sentences(space.join(sentences), language) == sentences


def test_each_line_gives_one_line_and_blank_lines_separate_documents():
    assert shouted("A title\nOne. Two?\n \n\nno marks here\nnor here") == (
        "A TITLE\nONE. TWO?\n\n\nNO MARKS HERE\nNOR HERE",
        ["A title", "One.", "Two?", "", "", "no marks here", "nor here"],
    )


@pytest.mark.parametrize("width", [40, 60, 72, 80, 100])
def test_a_wrapped_paragraph_is_translated_by_whole_sentences(width):
    wrapped = textwrap.fill(SPEECH, width)
    result, asked = shouted(wrapped)
    assert asked == split_sentences(SPEECH, "en")
    assert result.split() == SPEECH.upper().split() and result.count("\n") == wrapped.count("\n")


def test_srt_keeps_its_numbers_times_and_styles_while_sentences_span_cues():
    def srt(*texts):
        times = [f"{i + 7}\n00:00:0{i},000 --> 00:00:0{i},900" for i in range(len(texts))]
        return "\n\n".join(f"{time}\n{text}" for time, text in zip(times, texts, strict=True))

    texts = ["{\\an8}<i>When it rains,</i>", "we stay in. And", "read.", "- Why?\n- Why not?", "42"]
    result, asked = shouted(srt(*texts))
    assert asked == ["When it rains, we stay in.", "And read.", "Why?", "Why not?", "42"]
    assert result == srt("{\\an8}<i>WHEN IT RAINS,</i>", *map(str.upper, texts[1:]))


def test_webvtt_keeps_all_that_is_not_speech():
    shape = (
        "WEBVTT - tea\n\nSTYLE\n::cue {{ color: red }}\n\nintro\n00:01.000 --> 00:02.000 line:0\n"
        "<v Anna>{}\n\nNOTE not speech\n\nsecond\n00:09.000 --> 00:10.000\n\n"
        "00:11.000 --> 00:12.000\n{}\n"
    )
    result, asked = shouted(shape.format("tea &amp;\n<b>cake</b> too", "[music]"))
    assert asked == ["tea & cake too", "[music]"]
    assert result == shape.format("TEA &amp; CAKE TOO", "[MUSIC]")


def test_a_title_ends_no_sentence_and_a_blank_line_may_hold_spaces():
    text = "WEBVTT\n\n00:01.000 --> 00:02.000\n \nAsk Dr.\n \nnext\n00:02.000 --> 00:03.000\nLi."
    assert shouted(text)[1] == ["Ask Dr. Li."]


def test_no_cue_is_left_empty_by_a_short_translation():
    lines = "1\n00:00:01,000 --> 00:00:02,000\nThank\n\n2\n00:00:02,000 --> 00:00:03,000\nyou."
    result = translate_file(lines.split("\n"), "en", "de", lambda _: ["Danke."])
    assert (result[2], result[6]) == ("Danke.", "Danke.")


def test_a_broken_time_is_refused_by_its_line():
    with pytest.raises(UserError, match="line 6"):
        shouted("1\n00:00:01,000 --> 00:00:02,000\nA.\n\n2\n00:00:02,000 -> 00:00:03,000\nB.")
