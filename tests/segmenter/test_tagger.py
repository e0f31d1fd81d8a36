import numpy as np
import pytest
import torch
from transformers import AutoModel

from decalage.models.export import export
from decalage.models.hub import fetch
from decalage.models.runtime import Graph
from decalage.segmenter.catalogue import ASSETS
from decalage.segmenter.convert import load
from decalage.segmenter.folder import Manifest
from decalage.segmenter.network import Tagger
from decalage.segmenter.streaming import StreamingPunctuator
from decalage.segmenter.tagger import TrainedTagger
from decalage.segmenter.tokens import WordTokenizer
from harness import WORDS

FOLDER = ASSETS / "punctuator-en"
BASE = Manifest.read(FOLDER).base


@pytest.fixture(scope="module")
def encoded():
    ids, last = WordTokenizer(fetch(BASE, "tokenizer.json")).encode(WORDS)
    return torch.tensor([ids]), last


@torch.no_grad()
def test_our_encoder_is_robertas(encoded):
    theirs = AutoModel.from_pretrained(BASE)(encoded[0]).last_hidden_state
    torch.testing.assert_close(Tagger(BASE).encode(encoded[0]), theirs, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_the_float_export_equals_torch(encoded, tmp_path):
    model = load(FOLDER)
    del model.layers[2:]
    export(model, (encoded[0][:, :9].clone(),), [{1: "tokens"}], tmp_path / "tagger.onnx")
    (logits,) = Graph(tmp_path / "tagger.onnx", 1)(encoded[0].numpy())
    np.testing.assert_allclose(logits, model(encoded[0]), atol=1e-3)


@torch.no_grad()
def test_the_int8_export_agrees_with_torch(encoded):
    ids, last = encoded
    expected = load(FOLDER)(ids)[0, last, :4].softmax(-1).numpy()
    found = np.exp([score.marks for score in TrainedTagger(FOLDER, 1).tag(WORDS)])
    assert (found.argmax(-1) == expected.argmax(-1)).mean() >= 0.95
    assert (expected * np.log(expected / found)).sum(-1).mean() < 0.01  # KL divergence


def test_talks_that_are_scored_together_get_the_scores_that_they_would_alone():
    punctuator = StreamingPunctuator(TrainedTagger(FOLDER, 1))
    requests = [(WORDS[at : at + size], at) for at, size in enumerate([1, 9, 70, 3, 25, 40, 8, 30])]
    for (words, first), together in zip(requests, punctuator.score_all(requests), strict=True):
        alone = punctuator.score(words, first)
        assert len(together) == len(words[first:])
        odds = [np.exp([score.marks for score in each]) for each in (together, alone)]
        np.testing.assert_allclose(*odds, atol=0.05)
