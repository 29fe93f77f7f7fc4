"""Two convolutions, each one row high, over every house's comparison grid."""

from typing import Any

import torch
from torch import Tensor


def convolve_grid(
    pixels: Tensor,
    prices: Tensor,
    context: Tensor,
    filters: Tensor,
    price_filters: Tensor,
    second: Tensor,
) -> Tensor:
    """relu(pixels @ filters + prices @ price_filters + context) @ second, for each member.

    Args:
        pixels: (grid rows, columns), the same for all members. A house's rows are adjacent.
        prices: (members, price columns, grid rows). Neither these nor the pixels get a gradient.
        context: (members, houses, channels), added to each of a house's rows.
        filters: (members, columns, channels)
        price_filters: (members, price columns, channels)
        second: (members, outputs, channels)

    Returns:
        (members, outputs, grid rows)
    """
    device = pixels.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else pixels.dtype
    parts = pixels, prices, context, filters, price_filters, second
    return _GridConvolution.apply(*(part.to(dtype) for part in parts))


class _GridConvolution(torch.autograd.Function):
    """Works in place. Autograd would make five copies of the hidden layer, a third of a step."""

    @staticmethod
    def forward(ctx: Any, *parts: Tensor) -> Tensor:
        pixels, prices, context, filters, price_filters, second = parts
        hidden = (pixels.expand(len(filters), -1, -1) @ filters).baddbmm_(prices.mT, price_filters)
        ctx.houses = context.shape[1]
        hidden.unflatten(1, (ctx.houses, -1)).add_(context[:, :, None]).relu_()
        ctx.save_for_backward(pixels, prices, hidden, second)
        return second @ hidden.mT

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (outer,), (pixels, prices, hidden, second) = gradients, ctx.saved_tensors
        inner = outer.mT @ second
        torch.ops.aten.threshold_backward.grad_input(inner, hidden, 0, grad_input=inner)
        context = inner.unflatten(1, (ctx.houses, -1)).sum(2)
        filters = pixels.T.expand(len(inner), -1, -1) @ inner
        return None, None, context, filters, prices @ inner, outer @ hidden
