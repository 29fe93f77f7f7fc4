import pytest
import torch

from hpnet.networks.papers.gan import Generator, TableGan, moment_loss, moments


def test_the_losses_are_the_papers_and_each_trains_one_network():
    torch.manual_seed(0)
    gan, real = TableGan(3, [2, 4], 16), torch.randn(8, 9)
    generated = gan.generator(8)
    judging, fooling = gan.losses(real, generated)
    on_real, on_generated = (gan.discriminator(rows).sigmoid() for rows in (real, generated))
    torch.testing.assert_close(judging, -on_real.log().mean() - (1 - on_generated).log().mean())
    torch.testing.assert_close(fooling, -on_generated.log().mean())
    for loss, trained in (judging, "discriminator"), (fooling, "generator"):
        gan.zero_grad()
        loss.backward()
        for name, weight in gan.named_parameters():
            assert (weight.grad is not None) == name.startswith(trained)


@pytest.mark.parametrize("levels", [[], [1, 3]])
def test_each_category_block_sums_to_one(levels):
    rows = Generator(2, levels, 8)(5)
    assert rows.shape == (5, 2 + sum(levels))
    for block in rows.split([2, *levels], dim=1)[1:]:
        torch.testing.assert_close(block.sum(1), torch.ones(5))


def test_the_moment_loss_prefers_the_true_spread_even_in_small_batches():
    torch.manual_seed(0)
    real, batches = moments(torch.randn(50_000, 20)), torch.randn(200, 32, 20)
    narrow, true, wide = (
        sum(moment_loss(spread * batch, real) for batch in batches) for spread in (0.8, 1, 1.2)
    )
    assert true < min(narrow, wide)
