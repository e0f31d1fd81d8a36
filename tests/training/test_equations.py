"""Equations 1 to 12 of Xiong et al. (2019), each on an example small enough to work by hand."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from decalage.evaluation.documents import coherence
from decalage.training.losses import Encoded, Terms, joint, self_critical
from decalage.training.rewards import Teacher, document_bleu
from decalage.translator.network import Prompt

END, START = 0, 3
# The chances of the end, token 1 and token 2, after token 1, after token 2 and at the start.
AFTER = torch.tensor([[1, 1, 1], [0.25, 0.25, 0.5], [0.8, 0.1, 0.1], [0.1, 0.5, 0.4]])


class Bigrams:
    """A decoder that goes by the previous token. A context doubles the odds of its token."""

    output = nn.Identity()

    def __call__(self, ids, _past_lengths, _source_lengths, _past, _memory, seen=None):
        odds = AFTER[ids]
        if seen is not None:
            odds[..., seen] *= 2
        return odds.log(), None


@pytest.fixture
def encoded():
    spec = SimpleNamespace(start_token=START, end_token=END)
    model = SimpleNamespace(spec=spec, encoder=lambda *_: [])
    return Encoded(SimpleNamespace(model=model, place=torch.from_numpy), [Prompt([1])] * 2)


def test_equation_1_the_first_passes_likelihood(encoded):
    expected = [-math.log(0.5 * 0.5 * 0.8), -math.log(0.4 * 0.8)]
    assert encoded.surprise(Bigrams(), [[1, 2], [2]]).tolist() == pytest.approx(expected)


def test_equation_2_both_passes_likelihoods():
    assert joint([Terms(torch.tensor([1.0, 2.0])), Terms(torch.tensor([3.0, 4.0]))]) == 10


def test_equation_3_the_second_passes_likelihood(encoded):
    expected = [-math.log(0.5 / 1.4 * 1 / 1.5 * 0.8 / 1.1), -math.log(0.8 / 1.4 * 0.8 / 1.1)]
    assert encoded.surprise(Bigrams(), [[1, 2], [2]], 2).tolist() == pytest.approx(expected)


@pytest.fixture
def teacher():
    """Words 0 and 1 are the two axes. Each sentence moves the state halfway to tanh of itself."""
    teacher = Teacher(2, width=2).eval().requires_grad_(False)
    for parameter in teacher.parameters():
        parameter.zero_()
    teacher.words.weight.copy_(torch.eye(2))
    teacher.gru.weight_ih_l0[4:] = torch.eye(2)
    return teacher


T = math.tanh(1)


def test_equation_4_a_sentence_is_the_sum_of_its_words(teacher):
    assert teacher.sentences([[0, 1, 0], [], [1]]).tolist() == [[2, 1], [0, 0], [0, 1]]


def test_equation_5_a_step_of_the_gru(teacher):
    assert teacher([[[0]]])[0].tolist() == pytest.approx([T / 2, 0])


def test_equation_6_a_document_is_the_last_state(teacher):
    found = teacher([[[1]], [[0], [1]]]).flatten().tolist()
    assert found == pytest.approx([0, T / 2, T / 4, T / 2])


def test_equation_7_the_teachers_loss(teacher):
    # The cosine of (1, 2) and (2, 1).
    assert teacher.loss([[[0], [1]]]) == pytest.approx(0.8)


def test_equation_8_a_better_sample_is_made_likelier_and_a_worse_one_less_so():
    surprise = torch.tensor([2.0, 3.0], requires_grad=True)
    loss = self_critical(surprise, torch.tensor([0.7 - 0.2, 0.1 - 0.2]))
    loss.backward()
    assert (loss.item(), surprise.grad.tolist()) == (pytest.approx(0.7), pytest.approx([0.5, -0.1]))


def test_equation_9_the_order_reward(teacher):
    reference = [[0], [1]]
    rewards = teacher.reward([reference, reference[::-1], [[1], [1]]], [reference] * 3)
    assert rewards == pytest.approx([1 - 0.8, 0.8 - 1, 2 / 5**0.5 - 1 / 5**0.5], abs=1e-6)


def test_equation_10_the_joint_loss():
    first, second = (Terms(*torch.tensor(x)[:, None]) for x in ([2.0, 4.0, 0.5], [3.0, 5.0, -0.2]))
    assert joint([first, second]) == pytest.approx(0.85 * 2 + 0.15 * 2 + 0.8 * 3 + 0.2 * -1)


def test_equation_11_the_first_passes_policy_loss(encoded):
    loss = self_critical(encoded.surprise(Bigrams(), [[1, 2], [2]]), torch.tensor([0.5, 0.5]))
    assert loss == pytest.approx(-0.5 * math.log(0.2 * 0.32))


def test_equation_12_coherence():
    assert coherence([[[0], [0, 1], [0, 1]]], np.eye(2)) == pytest.approx((0.5**0.5 + 1) / 2)


def test_the_bleu_reward_reads_across_sentences():
    reference = [[1, 2, 3], [4, 5]]
    rewards = document_bleu([[[1], [2, 3, 4, 5]], [[1, 2], [3, 4]]], [reference] * 2)
    assert rewards == pytest.approx([1, math.exp(1 - 5 / 4)])
