import numpy as np
import pytest

from decalage.translator.attention import Sight, attend, slot_type, store


@pytest.mark.parametrize("seed", range(8))
def test_attention_is_the_formula_to_within_its_rounding(seed):
    rng = np.random.default_rng(seed)
    heads, width = [(8, 64), (3, 10)][seed % 2]
    tokens = rng.standard_normal((40, 3, heads, width), np.float32)
    tokens[:, 0] /= width**0.5
    tokens[0] = 0
    pool, homes = np.zeros(50, slot_type(heads, width)), rng.permutation(50)[:40]
    store(tokens.reshape(40, -1), pool, homes)
    seen, places = rng.integers(40, size=(3, 9)), rng.integers(-3, 12, size=(3, 9))
    rows, counts, origins = rng.integers(3, size=40), rng.integers(10, size=40), np.arange(40) % 3
    biases = rng.standard_normal((7, heads), np.float32)

    sight = Sight(rows, counts, homes[seen], places, origins, biases)
    results, logs = attend(tokens.reshape(40, -1), pool, sight)
    assert not results[counts == 0].any()
    assert (logs[counts == 0] < -1e9).all()
    for query in np.flatnonzero(counts):
        keys = rows[query], slice(counts[query])
        scores = (tokens[seen[keys], 1] * tokens[query, 0]).sum(-1)
        weights = np.exp(scores + biases[(places[keys] - origins[query]).clip(0, 6)])
        expected = (weights[..., None] * tokens[seen[keys], 2]).sum(0) / weights.sum(0)[:, None]
        np.testing.assert_allclose(results[query], expected, atol=0.04)
        np.testing.assert_allclose(logs[query], np.log(weights.sum(0)), atol=0.03)
