import pytest
import torch

from hpnet.networks.papers.tansig import ACTIVATIONS, TansigNetwork, nguyen_widrow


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


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("depth", "width", "members"), [(1, 1, 1), (5, 4, 3)])
def test_backpropagation_by_hand_agrees_with_autograd(activation, depth, width, members):
    torch.manual_seed(0)
    network = TansigNetwork(6, depth, width, activation, members, seed=0).double()
    inputs, targets, shares = (torch.rand(*s).double() for s in ((30, 6), (30,), (30, 2)))
    losses = (network(inputs) - targets).square() @ shares
    losses[:, 0].sum().backward()
    found = network.backpropagate(inputs.T, targets, shares)
    torch.testing.assert_close(found, (losses.detach(), network.weights.grad))
