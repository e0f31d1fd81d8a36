import random

import numpy as np
import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from decalage.translator import beam, packed
from decalage.translator.decoding import Row, decode
from decalage.translator.model import load
from decalage.translator.network import Prompt, compacted
from decalage.translator.on_torch import TorchNetwork
from decalage.translator.packed import PackedBatch
from harness import SPEECH

BASE = "google-t5/t5-small"
SENTENCES = [*SPEECH.split(". ")[:4], "Thank you."]


@pytest.fixture(scope="module")
def exact():
    return TorchNetwork(load(BASE), 1024)


@pytest.fixture(scope="module")
def spec(exact):
    return exact.model.spec


@pytest.fixture(scope="module")
def prompts(spec):
    tokenizer = AutoTokenizer.from_pretrained(BASE)
    return [Prompt(tokenizer(spec.prefixes["en"]["de"] + text).input_ids) for text in SENTENCES]


@pytest.fixture(scope="module")
def reference():
    return AutoModelForSeq2SeqLM.from_pretrained(BASE)


def outputs(network, spec, rows):
    decode(network, spec, rows)
    return [row.output for row in rows]


def generated(reference, prompts, **settings):
    return [
        reference.generate(torch.tensor([p.source]), max_new_tokens=99, **settings)[
            0, 1:-1
        ].tolist()
        for p in prompts
    ]


def test_greedy_decoding_is_transformers_whatever_the_draft(exact, spec, prompts, reference):
    expected = generated(reference, prompts)
    assert outputs(exact, spec, list(map(Row, prompts))) == expected
    rng = random.Random(0)
    for _ in range(3):
        drafts = [
            [token if rng.random() < 0.8 else rng.randrange(3, 32000) for token in tokens]
            for tokens in (
                rng.choice([right, right[2:], right * 3, expected[0]]) for right in expected
            )
        ]
        assert outputs(exact, spec, list(map(Row, prompts, drafts))) == expected


def test_beam_search_and_scoring_are_transformers(exact, spec, prompts, reference):
    found = beam.search(exact, spec, list(map(beam.Query, prompts)), 4)
    expected = generated(reference, prompts, num_beams=4, length_penalty=0.0)
    assert [each[0].output for each in found] == expected
    candidates = [[candidate.output for candidate in each] for each in found]
    for each, scores in zip(found, beam.score(exact, spec, prompts, candidates), strict=True):
        assert scores == pytest.approx([candidate.score for candidate in each], abs=1e-3)

    source, best = torch.tensor([prompts[1].source]), expected[1]
    logs = reference(source, labels=torch.tensor([[*best, 1]])).logits[0].log_softmax(-1)
    ((rest,),) = beam.score(exact, spec, prompts[1:2], [[best[3:]]], [best[:3]])
    assert rest == pytest.approx(logs[range(len(logs)), [*best, 1]][3:].sum().item(), abs=1e-3)


def test_a_beam_leaves_what_is_shown_only_for_more_than_the_cost(exact, spec, prompts):
    (best, second, *_) = beam.search(exact, spec, [beam.Query(prompts[1])], 4)[0]
    lead = best.score - second.score
    queries = [
        beam.Query(prompts[1], shown=second.output, cost=lead - 0.01),
        beam.Query(prompts[1], shown=second.output, cost=lead + 0.01),
        beam.Query(prompts[1], 1.5, second.output, 20.0),
        beam.Query(prompts[1], 1.5, best.output[:2], 2.0),
    ]
    found = [each[0].output for each in beam.search(exact, spec, queries, 4)]
    assert found == [best.output, second.output, second.output, best.output]


def test_rows_fill_the_gaps_from_the_end():
    assert compacted([False, True, False, True, True]).tolist() == [3, 1, 4]
    assert compacted([False, False]).tolist() == []


def test_neighbours_in_a_batch_change_nothing(engine, prompts):
    alone = [outputs(engine.network, engine.spec, [Row(prompt)])[0] for prompt in prompts]
    assert outputs(engine.network, engine.spec, list(map(Row, prompts))) == alone


def test_beams_that_share_slots_score_as_they_would_alone(engine, prompts, monkeypatch):
    network, spec = engine.network, engine.spec
    found = beam.search(network, spec, [beam.Query(prompt, 2.0) for prompt in prompts], 4)
    # The pool must grow, and a sentence is longer than a chunk.
    monkeypatch.setattr(network, "pool", network.pool[:, :1].copy())
    monkeypatch.setattr(packed, "CHUNK_TOKENS", 12)
    for prompt, candidates in zip(prompts, found, strict=True):
        for output, score in candidates:
            assert beam.score(network, spec, [prompt], [[output]]) == [
                [pytest.approx(score, abs=1e-3)]
            ]


def test_a_right_draft_takes_one_step_and_a_flawed_one_few(engine, prompts, monkeypatch):
    network, prompt, steps, step = engine.network, prompts[2], [], PackedBatch.step
    (right,) = outputs(network, engine.spec, [Row(prompt)])
    monkeypatch.setattr(PackedBatch, "step", lambda *given: steps.append(1) or step(*given))
    assert outputs(network, engine.spec, [Row(prompt, right)]) == [right]
    assert len(steps) == 1
    assert outputs(network, engine.spec, [Row(prompt, [9999, *right[1:]])]) == [right]
    assert len(steps) <= len(right) / 2


def test_a_bias_keeps_only_what_is_held(engine, prompts):
    row = Row(prompts[0], [9999, 9999], held=1, bias=100.0)
    assert np.equal(outputs(engine.network, engine.spec, [row])[0][:2], 9999).tolist() == [1, 0]
