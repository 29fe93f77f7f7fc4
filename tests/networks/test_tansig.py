import pytest
import torch

from hpnet.networks.papers.tansig import TansigNetwork, nguyen_widrow


def test_nguyen_widrow_lengths_and_biases():
    weight, bias = nguyen_widrow(6, 4, torch.Generator().manual_seed(1))
    length = 1.4 * 4 ** (1 / 6)
    assert weight.norm(dim=1).tolist() == pytest.approx([length] * 4)
    spacing = bias / weight[:, 0].sign() / length
    assert spacing.tolist() == pytest.approx([-1, -1 / 3, 1 / 3, 1])
    assert nguyen_widrow(4, 1, torch.Generator())[1].item() == 0


def test_the_papers_shape_and_a_bounded_output():
    network = TansigNetwork(6, 5, 4, "relu", members=2, seed=0)
    assert network.weights.shape == (2, 7 * 4 + 4 * 5 * 4 + 5)
    output = network(1e4 * torch.randn(50, 6))
    assert output.shape == (2, 50)
    assert output.abs().max() <= 1
