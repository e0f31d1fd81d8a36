import json
import random

import pytest

from decalage.formats import FORMATS, adapter
from decalage.protocol.messages import Configure, End


def text_of(words):
    return words if isinstance(words, str) else " ".join(word.word for word in words)


def messages(name, *frames):
    reader = adapter(name)
    return [
        message
        for frame in frames
        for message in reader.feed(frame if isinstance(frame, str) else json.dumps(frame))
    ]


def screens(name, *frames):
    """What stands after each message: all finals, a bar, and the partial."""
    finals, shown = [], []
    for message in messages(name, *frames):
        finals += text_of(message.final).split()
        shown.append(f"{' '.join(finals)}|{text_of(message.partial)}")
    return shown


def times(words):
    return [(word.start, word.end) for word in words]


def timed(text, start, key="word", unit=1):
    """Words of a second each."""
    return [
        {key: word, "start": (start + i) * unit, "end": (start + i + 1) * unit}
        for i, word in enumerate(text.split())
    ]


def test_vosk_is_silent_on_repeats_and_empty_results_but_a_word_may_be_said_twice():
    frames = [{"partial": ""}, {"partial": "yes"}, {"partial": "yes"}, {"text": "yes"}]
    frames += [{"text": ""}, {"partial": ""}, {"text": "yes"}]
    assert screens("vosk", *frames) == ["|yes", "yes|", "yes yes|"]


def test_vosk_drops_a_word_that_its_final_takes_back():
    best = {"text": "green tea", "confidence": 412.5, "result": timed("green tea", 4)}
    frames = [{"partial": "green tea the"}, {"alternatives": [best, {"text": "greet"}]}]
    assert screens("vosk", *frames) == ["|green tea the", "green tea|"]
    assert times(messages("vosk", *frames)[-1].final) == [(4, 5), (5, 6)]


def deepgram(text, start, final=False, speakers="", **more):
    words = timed(text.lower(), start)
    for word, speaker in zip(words, speakers, strict=False):
        word["speaker"] = int(speaker)
    channel = {"alternatives": [{"transcript": text, "words": words}]}
    span = {"start": start, "duration": len(words)}
    return {"type": "Results", "channel": channel, "is_final": final, **span, **more}


def test_deepgram_keeps_the_words_beyond_a_short_final():
    assert screens(
        "deepgram",
        deepgram("Two cups of green", 0),
        deepgram("Two cups", 0, final=True),
        {"type": "UtteranceEnd", "channel": [0, 1], "last_word_end": 2},
        deepgram("of green tea.", 2, final=True),
        deepgram("of green tea.", 2, final=True, from_finalize=True),
        {"type": "Metadata", "duration": 5},
    ) == ["|Two cups of green", "Two cups|of green", "Two cups of green tea.|"]


def test_a_final_is_cut_where_the_speaker_changes():
    first, second = messages("deepgram", deepgram("Tea? Yes please.", 0, True, speakers="011"))
    assert (text_of(first.final), text_of(first.partial)) == ("Tea?", "Yes please.")
    assert (first.speaker, second.speaker, text_of(second.final)) == ("0", "1", "Yes please.")


def test_channels_do_not_replace_one_another():
    assert screens(
        "deepgram",
        deepgram("two cups", 5, channel_index=[0, 2]),
        deepgram("hello", 0, channel_index=[1, 2]),
        deepgram("hello", 0, True, channel_index=[1, 2]),
    ) == ["|two cups", "|two cups hello", "hello|two cups"]


def test_flux_waits_for_the_real_end_of_a_turn():
    def turn(event, text, index=0):
        return {"type": "TurnInfo", "event": event, "turn_index": index, "transcript": text}

    assert screens(
        "deepgram",
        turn("EagerEndOfTurn", "Tea."),
        turn("TurnResumed", "Tea, please."),
        turn("EndOfTurn", "Tea, please."),
        turn("EndOfTurn", "Tea, please."),
        turn("EndOfTurn", "Tea, please.", 1),
    ) == ["|Tea.", "|Tea, please.", "Tea, please.|", "Tea, please. Tea, please.|"]


def test_aws_pairs_a_final_with_a_partial_of_another_id_and_keeps_marks_on_their_words():
    def event(identifier, partial, text, *contents):
        items = [
            {"Type": "pronunciation" if content.isalpha() else "punctuation", "Content": content}
            | {"StartTime": i, "EndTime": i + 1}
            for i, content in enumerate(contents)
        ]
        best = {"Transcript": text, "Items": items}
        result = {"ResultId": identifier, "IsPartial": partial, "Alternatives": [best]}
        return {"Transcript": {"Results": [result]}}

    frames = [
        event("a", True, "Tea.", "Tea", "."),
        {"Transcript": {"Results": []}},
        event("b", False, "Tea, please.", "Tea", ",", "please", "."),
    ]
    assert screens("aws", *frames) == ["|Tea.", "Tea, please.|"]
    assert times(messages("aws", *frames)[-1].final) == [(0, 1), (2, 3)]


def turn(order, text, start, ended=False, **more):
    words = timed(text, start, "text", 1000)
    return {"type": "Turn", "turn_order": order, "end_of_turn": ended, "words": words, **more}


def test_assemblyai_takes_a_turn_once_even_if_its_formatted_copy_is_late():
    frames = [
        turn(0, "green tea", 0, transcript="green", utterance="green"),
        turn(0, "green tea", 0, ended=True, transcript="green tea"),
        turn(1, "two—", 3),
        turn(0, "Green tea.", 0, ended=True, turn_is_formatted=True),
        {"type": "Termination"},
    ]
    shown = ["|green tea", "green tea|", "green tea|two", "green tea two|"]
    assert screens("assemblyai", *frames) == shown
    assert times(messages("assemblyai", *frames)[0].partial) == [(0, 1), (1, 2)]


@pytest.mark.parametrize("restart", [{"type": "Begin"}, turn(0, "again", 0)])
def test_a_restarted_recogniser_loses_nothing_and_its_clock_goes_on(restart):
    frames = [turn(0, "green tea", 8, ended=True), restart, turn(0, "again", 0, ended=True)]
    assert screens("assemblyai", *frames)[-1] == "green tea again|"
    assert times(messages("assemblyai", *frames)[-1].final) == [(10, 11)]


def test_a_result_that_is_merely_late_keeps_its_times():
    frames = [deepgram("tea", 100, final=True), deepgram("yes", 97, final=True)]
    assert times(messages("deepgram", *frames)[-1].final) == [(97, 98)]


def test_google_joins_the_pieces_of_an_interim():
    def result(text, **more):
        return {"alternatives": [{"transcript": text}], **more}

    assert screens(
        "google",
        {"results": [result("to be"), result(" or not")]},
        {"speechEventType": "SPEECH_ACTIVITY_END"},
        {"results": [result("to be", isFinal=True), result(" or"), result(" not to")]},
        {"results": [result(" or not to be", is_final=True)], "error": None},
    ) == ["|to be or not", "to be|or not to", "to be or not to be|"]


@pytest.mark.parametrize(
    "span",
    [
        {"startTime": "4s", "endTime": "4.500s"},
        {"start_offset": "4s", "end_offset": "4.5s"},
        {"startTime": {"seconds": "4"}, "endTime": {"seconds": 4, "nanos": 500_000_000}},
    ],
)
def test_google_ignores_the_earlier_words_that_diarisation_repeats(span):
    words = [{"word": "green", "endTime": "1s"}, {"word": "tea", "speakerTag": 2, **span}]
    result = {"alternatives": [{"transcript": " tea", "words": words}], "isFinal": True}
    [message] = messages("google", {"results": [result]})
    assert (text_of(message.final), times(message.final)) == ("tea", [(4, 4.5)])
    assert message.speaker == "2"


def test_azure_shows_the_written_form_and_counts_in_ticks():
    span = {"Offset": 40_000_000, "Duration": 15_000_000}
    spoken = [{"Word": word, **span} for word in ("twenty", "five", "cups")]
    frames = [
        {"Text": "twenty five", **span},
        {"RecognitionStatus": 0, "NBest": [{"Display": "25 cups.", "Words": spoken}], **span},
        {"Text": "um", "Offset": 60_000_000},
        {"RecognitionStatus": "NoMatch"},
        {"Text": "bye", "Offset": 70_000_000},
        {"RecognitionStatus": "Error"},
    ]
    shown = ["|twenty five", "25 cups.|", "25 cups.|um", "25 cups.|", "25 cups.|bye"]
    assert screens("azure", *frames) == [*shown, "25 cups. bye|"]
    assert times(messages("azure", *frames)[1].final) == [(4, 5.5)]


def browser(*events):
    """Each event is its results, parted by commas: `!` marks a final, `?` one of no confidence."""

    def result(text):
        best = {"transcript": text.rstrip("!?"), "confidence": 0 if text[-1] == "?" else 0.9}
        return {"isFinal": text[-1] in "!?", "alternatives": [best]}

    frames = [
        {"resultIndex": 0, "results": [result(text) for text in event.split(",") if text]}
        if isinstance(event, str)
        else event
        for event in events
    ]
    return screens("webspeech", *frames)


@pytest.mark.parametrize(
    ("events", "shown"),
    [
        (["to, be", "to be!", "to be!, or", "to be!"], ["|to be", "to be|", "to be|or", "to be|"]),
        (["no", "no!", "no!, no!", "no!, no!, no way!"], ["|no", "no|", "no no|", "no no no way|"]),
        # A new session starts a new list, and the last one's interim is not lost.
        (["a b!, c", "d", "d!"], ["a b|c", "a b c|d", "a b c d|"]),
        (["yes", "yes!", "yes", "yes!"], ["|yes", "yes|", "yes|yes", "yes yes|"]),
        (["yes!", {"type": "start"}, "yes!"], ["yes|", "yes yes|"]),
        (["Hi", "Hi.?", "Hi.?,Hi there.?"], ["|Hi", "Hi.|", "Hi. Hi there.|"]),
        # Android.
        (["to?", "to?,to bee?", "to?,to bee?,to be!"], ["|to", "|to bee", "to be|"]),
        (["to be!", "to be!", "to be!,to be!"], ["to be|"]),
        (
            ["to be!", "to be!,to be or?", "to be!,to be or not!"],
            ["to be|", "to be|or", "to be or not|"],
        ),
        (["to be!", "to be or not!"], ["to be|", "to be or not|"]),
        (["yes?", "yes!", "yes?", "yes!"], ["|yes", "yes|", "yes|yes", "yes yes|"]),
        (["one two three?", "four?"], ["|one two three", "one two three|four"]),
        (["你好!", "你好!,你好世界!"], ["你好|", "你好 世界|"]),
    ],
)
def test_webspeech(events, shown):
    assert browser(*events) == shown


@pytest.mark.parametrize("result", [{"transcript": "tea"}, {"0": {"transcript": "tea"}}])
def test_webspeech_takes_other_ways_to_serialise_a_result(result):
    assert screens("webspeech", {"results": [{"isFinal": True, **result}]}) == ["tea|"]


def test_whisper_streaming_appends_and_lets_a_line_finish_the_last_word():
    frames = ["0 1000  Take 3\0\0", "1000 2000 .5 cups\n2000 2500 , or\n", "3000 4000  20 30."]
    assert screens("whisper_streaming", *frames) == [
        "Take|3",
        "Take 3.5 cups,|or",
        "Take 3.5 cups, or 20 30.|",
    ]


def test_whisper_streaming_reads_the_simulator_and_backends_that_lead_with_no_space():
    frames = ["1500.2500 0 1000 100 green", "2500.0000 1000 2000 cups."]
    assert screens("whisper-streaming", *frames)[-1] == "100 green cups.|"
    assert times(messages("whisper-streaming", *frames)[0].final) == [(0, 0.5)]


def test_simulstreamings_flag_only_says_that_the_voice_stopped():
    assert screens(
        "whisper-streaming",
        {"start": 0, "end": 1, "text": " Green te", "is_final": False},
        {"start": 1, "end": 2, "text": "a please", "is_final": False},
        {"is_final": True},
    ) == ["Green|te", "Green tea|please", "Green tea please|"]


def test_elitr_does_not_blink_when_a_line_is_split_or_part_a_word_from_its_clitic():
    assert screens(
        "elitr",
        "0 900 So I 'm... ",
        "100 1200 So I 'm here now... ",
        "100 400 So I ",
        "400 1500 'm here now. And... ",
        "400 1100 'm here now. <br><br>",
        "1100 1100 ",
        "1100 1800 And you? ",
    ) == ["|So I'm", "|So I'm here now", "So|I'm here now. And", "So I'm here now.|And you?"]


def test_sherpa_without_a_final_flag_closes_on_the_next_segment_and_at_the_end():
    frames = [{"text": text, "segment": int(n)} for n, text in ("0A", "0B", "1B", "1C")]
    assert screens("sherpa-onnx", *frames, "Done!") == ["|A", "|B", "B|B", "B|C", "B C|"]


def test_sherpa_with_a_flag_closes_once_and_times_words_by_their_pieces():
    pieces = {"tokens": [" GRE", "EN", " TEA"], "timestamps": [0.25, 0.5, 1], "start_time": 4}
    frames = [
        {"text": "", "segment": 0, "is_final": True},
        {"text": " GREEN TEA", "segment": 0, "is_final": True, **pieces},
        {"text": "", "segment": 1},
        "Done!",
    ]
    assert screens("sherpa-onnx", *frames) == ["GREEN TEA|"]
    assert times(messages("sherpa-onnx", *frames)[0].final) == [(4.25, 4.5), (5, 5)]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_takes_configure_and_end(name):
    frames = [{"type": "configure", "targets": ["de"]}, {"type": "end"}]
    assert messages(name, *frames) == [Configure(targets=["de"]), End()]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("frame", ['{"speech": "secret"}', "secret", '{"a": secret', "[1]"])
def test_a_frame_of_another_format_is_refused_without_repeating_it(name, frame):
    with pytest.raises(ValueError, match=f"cannot read this as {name}: ") as refusal:
        messages(name, frame)
    assert "secret" not in str(refusal.value)


def test_a_refused_frame_leaves_the_stream_as_it_was():
    reader = adapter("sherpa-onnx")
    reader.feed('{"text": "tea", "segment": 0}')
    with pytest.raises(ValueError, match="at most 1000 characters"):
        reader.feed(json.dumps({"text": "a" * 2000, "segment": 1}))
    assert reader.feed("Done!")[0].final == "tea"


def damaged(value, rng):
    if rng.random() < 0.08:
        return rng.choice([None, [], {}, "", "x", -1, 1e308, 10**400, True, [[]], [{}]])
    if isinstance(value, dict):
        return {key: damaged(item, rng) for key, item in value.items() if rng.random() > 0.05}
    return [damaged(item, rng) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", FORMATS)
def test_a_damaged_frame_is_read_or_refused_and_nothing_else(name):
    best = {"transcript": "a b", "words": timed("a b", 0), "confidence": 0}
    result = {"alternatives": [best], "isFinal": True, "isPartial": False, "resultEndTime": {}}
    samples = [
        deepgram("a b", 0, True, "01", channel_index=[0, 2]),
        turn(0, "a b", 0, True),
        {"results": [result, result], "Transcript": {"Results": [result]}},
        {"text": "a b", "segment": 0, "result": timed("a b", 0), "start": 0, "end": 1},
        {"RecognitionStatus": 0, "NBest": [{"Display": "a", "Words": [{"Offset": 1}]}]},
    ]
    rng, reader, refused = random.Random(1), adapter(name), 0
    for _ in range(1000):
        try:
            reader.feed(json.dumps(damaged(rng.choice(samples), rng)))
        except ValueError:
            refused += 1
    assert refused
