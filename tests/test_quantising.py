import numpy as np
import pytest
import torch

from decalage.models.export import Int8Linear, export
from decalage.models.runtime import Graph


@pytest.mark.parametrize("rectifies", [False, True])
def test_the_largest_levels_do_not_overflow(tmp_path, rectifies):
    torch.manual_seed(0)
    linear = torch.nn.Linear(64, 48, bias=False).requires_grad_(False)
    linear.weight[:2] = torch.tensor([[1.0], [-1.0]])
    layer, x = Int8Linear(linear, rectifies=rectifies), torch.rand(9, 64)
    x[0] = 1
    # This holds the bound on CPUs that could not overflow anyway.
    assert 255 * layer.weight.int().unflatten(0, (-1, 2)).sum(1).abs().max() < 2**15
    export(layer, (x,), [{0: "tokens"}], tmp_path / "layer.onnx")
    graph = Graph(tmp_path / "layer.onnx", 1)
    for rows in (x, x[:1]):
        np.testing.assert_allclose(graph(rows.numpy())[0], linear(rows), rtol=0.01, atol=0.02)
