"""Every runtime under the same engine. What a GPU would run is run here on the CPU."""

import numpy as np
import pytest
import torch

from decalage.models.cache import converted
from decalage.translator import beam, on_torch
from decalage.translator.choosing import SHIPPED
from decalage.translator.documents import first_pass, translate_lines
from decalage.translator.engine import Engine
from decalage.translator.jobs import Passage
from decalage.translator.model import load
from harness import SPEECH, run

LINES = [f"{sentence}." for sentence in SPEECH.split(". ")[:4]]
LANGUAGES = ("en", "de")


@pytest.fixture(scope="module")
def exact(engine):
    model = load(str(SHIPPED))
    return Engine(model.spec, engine.vocabulary.pieces, on_torch.TorchNetwork(model, 1024))


def second_pass_scores(engine, first):
    (prompts,) = engine.reader.prompts([Passage(first, later=[])])
    outputs = [[part.output] for each in first for part in each.parts]
    return np.ravel(beam.score(engine.network, engine.spec, prompts, outputs))


def test_the_float_export_on_bound_tensors_equals_torch(exact):
    folder = converted("decalage.translator.convert", str(SHIPPED), int8=False)
    bound = Engine(
        exact.spec, exact.vocabulary.pieces, on_torch.BoundNetwork(exact.spec, folder, "cpu", 1024)
    )
    assert translate_lines(bound, LINES, LANGUAGES) == translate_lines(exact, LINES, LANGUAGES)
    (first,) = first_pass(exact, [LINES], LANGUAGES)
    expected = second_pass_scores(exact, first)
    np.testing.assert_allclose(second_pass_scores(bound, first), expected, atol=1e-2)


def test_the_int8_export_agrees_with_torch(exact, engine):
    (first,) = first_pass(exact, [LINES], LANGUAGES)
    difference = second_pass_scores(engine, first) - second_pass_scores(exact, first)
    assert np.abs(difference).sum() / sum(len(each.tokens) for each in first) < 0.03


def test_padding_to_a_graphs_shapes_changes_nothing(exact, monkeypatch):
    monkeypatch.setattr(on_torch, "_ROWS", (2, 5))
    padded = on_torch.TorchNetwork(exact.network.model, 1024)
    padded.uses_graphs = True
    engine = Engine(exact.spec, exact.vocabulary.pieces, padded)
    for lines in (LINES, LINES[:2]):  # the second finds the first's leftovers in the padding
        assert translate_lines(engine, lines, LANGUAGES) == translate_lines(exact, lines, LANGUAGES)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_cuda_without_a_gpu_is_an_error():
    result = run("translate", "-", "--to=de", "--device=cuda", stdin="Hello.")
    assert (result.returncode, result.stdout) == (1, "")
    assert "no usable GPU" in result.stderr
