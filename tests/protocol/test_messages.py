import json
import random
from pathlib import Path

import pytest
from pydantic import ValidationError

from decalage.protocol import schema
from decalage.protocol.codes import RefusalError
from decalage.protocol.languages import language_of, targets_of
from decalage.protocol.messages import CLIENT_MESSAGE, explain
from decalage.protocol.words import find_words, split_words


def test_proto_matches_the_models():
    """If this fails, run `python -m decalage.protocol.schema proto`."""
    folder = Path(__file__).parents[2] / "proto"
    assert {path.name: path.read_text() for path in folder.iterdir()} == schema.generate()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"final": 5}, "final: should be a string or a list"),
        ({"partial": ["a", "b"]}, "partial.0"),
        ({"final": [{"word": "a", "start": "0"}]}, "final.0.start"),
        ({"seq": "7"}, "seq"),
        ({"seq": True}, "seq"),
        ({"start": float("nan")}, "start"),
        ({"text": "hello"}, "words go in final and partial"),
        ({"final": "a " * 10_001}, "at most 10000 words"),
        ({"final": "a" * 1001}, "at most 1000 characters"),
        ({"final": "\ud800"}, "Invalid JSON"),
        ({"type": "audio"}, "hypothesis, configure or end"),
    ],
)
def test_a_refusal_names_its_cause(fields, cause):
    with pytest.raises(ValidationError) as caught:
        CLIENT_MESSAGE.validate_json(json.dumps({"type": "hypothesis", **fields}))
    assert cause in explain(caught.value)


def test_extra_fields_and_numbered_speakers_are_accepted():
    fields = {"type": "hypothesis", "final": [{"word": "hi", "conf": 1}], "speaker": 0, "at": 3}
    message = CLIENT_MESSAGE.validate_json(json.dumps(fields))
    assert (message.final[0].word, message.speaker) == ("hi", "0")


def test_a_han_character_is_a_word():
    assert split_words("我用iPhone，「好」。 ok") == ["我", "用", "iPhone，", "「好」。", "ok"]


def test_splitting_keeps_every_character():
    rng = random.Random(0)
    for _ in range(2000):
        text = "".join(rng.choices("ab 我你。，「」“”’.?\n😀の", k=12))
        assert "".join(word for word, _ in find_words(text)) == "".join(text.split())


@pytest.mark.parametrize(("tag", "language"), [("en-US", "en"), ("DE", "de"), ("cmn-Hans", "zh")])
def test_a_tag_falls_back_to_its_language(tag, language):
    assert language_of(tag) == language


@pytest.mark.parametrize("tag", ["", "english", "xx", "und", "e n", "x-mine"])
def test_what_is_no_language_is_refused(tag):
    with pytest.raises(RefusalError, match="BCP 47"):
        language_of(tag)


def test_targets_are_distinct_and_exclude_the_source():
    assert targets_of("en", ["de", "de-AT", "en-GB", "fr"], {"en": ["fr", "de"]}) == ["de", "fr"]
