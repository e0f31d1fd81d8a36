import random

import numpy as np
import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from decalage.cli.options import DEFAULT_MODEL
from decalage.models.cache import converted
from decalage.translator.convert import convert
from decalage.translator.decoding import Row, decode
from decalage.translator.network import OnnxNetwork
from decalage.translator.spec import SPEC, Spec
from harness import SPEECH

SENTENCES = [*SPEECH.split(". "), SPEECH]


class Counting:
    def __init__(self, network):
        self.encode, self._step = network.encode, network.step
        self.steps = 0

    def step(self, *arguments):
        self.steps += 1
        return self._step(*arguments)


@pytest.fixture(scope="module")
def folder():
    return converted("decalage.translator.convert", DEFAULT_MODEL)


@pytest.fixture(scope="module")
def spec(folder):
    return Spec.model_validate_json((folder / SPEC).read_bytes())


@pytest.fixture(scope="module")
def int8(folder):
    return OnnxNetwork(folder, 1)


@pytest.fixture(scope="module")
def sources(spec):
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    return [tokenizer(spec.prefixes["en"]["de"] + text).input_ids for text in SENTENCES]


@pytest.fixture(scope="module")
def reference():
    return AutoModelForSeq2SeqLM.from_pretrained(DEFAULT_MODEL)


def outputs(network, spec, rows):
    decode(network, spec, rows)
    return [row.output for row in rows]


def test_the_float_export_decodes_exactly_as_transformers(spec, sources, reference, tmp_path):
    convert(DEFAULT_MODEL, tmp_path, int8=False)
    expected = [
        reference.generate(torch.tensor([ids]), max_new_tokens=200)[0, 1:-1].tolist()
        for ids in sources
    ]
    network = OnnxNetwork(tmp_path, 1)
    assert outputs(network, spec, [Row(ids) for ids in sources]) == expected

    rng = random.Random(0)
    for _ in range(5):
        drafts = [
            [token if rng.random() < 0.8 else rng.randrange(3, 32000) for token in tokens]
            for tokens in (
                rng.choice([right, right[2:], right * 3, expected[0]]) for right in expected
            )
        ]
        assert outputs(network, spec, list(map(Row, sources, drafts))) == expected


@torch.no_grad()
def test_the_int8_export_agrees_with_torch(int8, sources, reference):
    source = torch.tensor(sources[-1:])
    target = reference.generate(source, max_new_tokens=200)[:, :-1]
    expected = reference(source, decoder_input_ids=target).logits[0]
    lengths = np.array([source.shape[1]])
    memory = int8.encode(source.numpy(), lengths)
    logits, _ = int8.step(target.numpy(), np.array([0]), lengths, memory, memory)
    found = torch.from_numpy(logits[0])
    assert (found.argmax(-1) == expected.argmax(-1)).float().mean() >= 0.95
    assert (found.softmax(-1) - expected.softmax(-1)).abs().sum(-1).mean() < 0.1


def test_neighbours_in_a_batch_change_nothing(int8, spec, sources):
    alone = [outputs(int8, spec, [Row(ids)])[0] for ids in sources[:-1]]
    assert outputs(int8, spec, [Row(ids) for ids in sources])[:-1] == alone


def test_a_right_draft_takes_one_step_and_a_flawed_one_few(int8, spec, sources):
    (right,) = outputs(int8, spec, [Row(sources[2])])
    network = Counting(int8)
    assert outputs(network, spec, [Row(sources[2], right)]) == [right]
    assert network.steps == 1
    network.steps = 0
    assert outputs(network, spec, [Row(sources[2], [9999, *right[1:]])]) == [right]
    assert network.steps < len(right) / 2


def test_a_bias_keeps_the_draft_and_says_so(int8, spec, sources):
    row = Row(sources[0], [9999], bias=100.0)
    assert outputs(int8, spec, [row])[0][0] == 9999
    assert row.swayed
