import torch
import torch.nn.functional as F

from hpnet.networks.grid_convolution import convolve_grid
from hpnet.networks.muon import orthogonalised


def test_it_is_torchs_own_convolution_with_the_same_gradients():
    torch.manual_seed(0)
    houses, comparables, members, channels = 5, 7, 2, 4
    pixels = torch.randn(houses * comparables, 6).double()
    prices = torch.randn(members, 3, houses * comparables).double()
    shapes = (
        (members, houses, channels),
        (members, 6, channels),
        (members, 3, channels),
        (members, 2, channels),
    )
    learnt = [torch.randn(shape).double().requires_grad_() for shape in shapes]
    context, filters, price_filters, second = learnt
    found = convolve_grid(pixels, prices, *learnt)
    for member in range(members):
        image = torch.cat([pixels, prices[member].T], 1).view(houses, 1, comparables, -1)
        kernel = torch.cat([filters[member], price_filters[member]]).T
        hidden = F.conv2d(image, kernel[:, None, None]) + context[member][..., None, None]
        expected = F.conv2d(hidden.relu(), second[member][..., None, None])
        torch.testing.assert_close(found[member], expected.transpose(0, 1).flatten(1))
    assert torch.autograd.gradcheck(lambda *parts: convolve_grid(pixels, prices, *parts), learnt)


def test_muon_evens_out_singular_values():
    torch.manual_seed(0)
    matrices = torch.randn(3, 40, 10) * torch.linspace(0.1, 1, 10)
    values = torch.linalg.svdvals(orthogonalised(matrices))
    assert 0.6 < values.min() < values.max() < 1.25
