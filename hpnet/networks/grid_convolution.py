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
    """second @ relu(filters @ pixels + price_filters @ prices + context), for each member.

    Args:
        pixels: (grid rows, columns), the same for all members. A house's rows are adjacent.
        prices: (members, price columns, grid rows). Neither these nor the pixels get a gradient.
        context: (members, channels, houses), added to each of a house's rows.
        filters: (members * channels, columns)
        price_filters: (members, channels, price columns)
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
        hidden = (filters @ pixels.T).view(*context.shape[:2], -1).baddbmm_(price_filters, prices)
        hidden.view(*context.shape, -1).add_(context[..., None]).relu_()
        ctx.save_for_backward(pixels, prices, hidden, second)
        ctx.houses = context.shape[2]
        return second @ hidden

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (outer,), (pixels, prices, hidden, second) = gradients, ctx.saved_tensors
        inner = second.mT @ outer
        torch.ops.aten.threshold_backward.grad_input(inner, hidden, 0, grad_input=inner)
        context = inner.unflatten(2, (ctx.houses, -1)).sum(3)
        return (
            None,
            None,
            context,
            inner.flatten(0, 1) @ pixels,
            inner @ prices.mT,
            outer @ hidden.mT,
        )
