import io

import numpy as np
import pytest
import torch

from hpnet.networks.papers.full_batch import FullBatchAdam, GradientDescent, Traingdx
from hpnet.networks.papers.tansig import TansigNetwork

X = np.random.default_rng(0).uniform(-1, 1, (40, 3))
Y = np.sin(2 * X[:, 0]) * X[:, 1]
NEVER = {"goal": 0, "least_gradient": 0, "patience": None}


def numpy_loss_and_descent(flat):
    """A 3-4-4-1 tanh network, with backpropagation written out."""
    w1, b1, w2, b2, w3, b3 = np.split(flat, np.cumsum([12, 4, 16, 4, 4]))
    layers, outputs = [(w1.reshape(4, 3), b1), (w2.reshape(4, 4), b2), (w3[None], b3)], [X]
    for weight, bias in layers:
        outputs.append(np.tanh(outputs[-1] @ weight.T + bias))
    error = outputs[-1] - Y[:, None]
    back, gradient = 2 * error / len(X), []
    for depth in (2, 1, 0):
        back = back * (1 - outputs[depth + 1] ** 2)
        gradient = [(back.T @ outputs[depth]).ravel(), back.sum(0), *gradient]
        back = back @ layers[depth][0]
    return np.mean(error**2), -np.concatenate(gradient)


def numpy_traingdx(weights, rate, epochs):
    loss, descent = numpy_loss_and_descent(weights)
    step = rate * descent
    for _ in range(epochs):
        step = 0.9 * step + 0.1 * rate * descent
        new_loss, new_descent = numpy_loss_and_descent(weights + step)
        rejected = not np.isfinite(new_loss) or new_loss > 1.04 * loss
        if rejected:
            rate *= 0.7
            step = rate * descent
        else:
            rate *= 1.05 if new_loss < loss else 1
            weights, loss, descent = weights + step, new_loss, new_descent
        yield weights, rate, rejected


def problem(members=1, seed=0):
    network = TansigNetwork(3, 2, 4, "tanh", members, seed).double()

    def closure():
        network.zero_grad()
        losses = (network(torch.tensor(X)) - torch.tensor(Y)).square().mean(1)
        losses.sum().backward()
        return losses

    return network, closure


def bowl(starts, validation=None):
    """Each member's loss is its one weight squared."""
    weight = torch.nn.Parameter(torch.tensor(starts, dtype=torch.float64)[:, None])

    def closure():
        weight.grad = 2 * weight.detach()
        losses = weight.square()
        return torch.cat([losses, validation(weight)], 1) if validation else losses

    return weight, closure


def run(optimizer, closure, steps):
    for _ in range(steps):
        optimizer.step(closure)
    return optimizer


def test_each_stacked_member_follows_the_numpy_reference_step_for_step():
    network, closure = problem(members=3)
    optimizer = Traingdx(network.parameters(), **NEVER)
    references = [numpy_traingdx(row.numpy().copy(), 0.01, 300) for row in network.weights.detach()]
    rejections = []
    for expected in zip(*references, strict=True):
        optimizer.step(closure)
        weights, rates, rejected = zip(*expected, strict=True)
        np.testing.assert_allclose(network.weights.detach(), weights, atol=1e-8)
        np.testing.assert_allclose(optimizer.progress["rate"][:, 0], rates, rtol=1e-12)
        rejections.append(rejected)
    assert (np.sum(rejections, axis=0) >= 3).all()
    assert any(len(set(step)) > 1 for step in rejections), "members must decide for themselves"


@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
def test_a_step_to_a_loss_that_is_not_finite_is_undone(bad):
    weight, closure = bowl([1.0])
    optimizer = Traingdx([weight], lr=5, **NEVER)
    optimizer.step(lambda: closure().where(weight > 0, bad))
    assert weight.item() == 1
    assert optimizer.progress["rate"].item() == pytest.approx(3.5)
    assert optimizer.progress["updates"].item() == 1


@pytest.mark.parametrize(
    ("rules", "reason", "updates"),
    [
        ({"goal": 0.01}, "goal", [4, 7]),
        ({"least_gradient": 0.1}, "gradient", [5, 8]),
        ({"updates": 3}, "updates", [3, 3]),
    ],
)
def test_members_stop_on_their_own(rules, reason, updates):
    weight, closure = bowl([1.0, 8.0])
    optimizer = run(GradientDescent([weight], lr=0.25, **NEVER | rules), closure, 20)
    assert optimizer.progress["updates"][:, 0].tolist() == updates
    assert weight[:, 0].tolist() == [0.5 ** updates[0], 8 * 0.5 ** updates[1]]
    assert [name for name, met in optimizer.stops().items() if met.any()] == [reason]


def test_six_worse_checks_stop_a_member_and_its_best_weights_are_kept():
    weight, closure = bowl([1.0, 8.0], lambda weight: (weight - 0.25).square())
    optimizer = run(GradientDescent([weight], lr=0.25, goal=0, least_gradient=0), closure, 30)
    assert optimizer.progress["updates"][:, 0].tolist() == [2 + 6, 5 + 6]
    assert optimizer.stops()["validation"].all()
    assert optimizer.kept()[0][:, 0].tolist() == [0.25, 0.25]

    optimizer.restart(0.5)
    run(optimizer, closure, 30)
    assert weight[:, 0].tolist() == [0.25 / 2, 0.25 / 8]


def test_a_better_check_clears_the_failures():
    checks = iter([5, 6, 6, 4, 6, 6, 6, 1])
    weight, closure = bowl([1.0], lambda weight: torch.full_like(weight, next(checks)))
    optimizer = run(GradientDescent([weight], patience=3), closure, 7)
    assert optimizer.progress["updates"].item() == 6
    assert optimizer.progress["best_loss"].item() == 4


@pytest.mark.parametrize("kind", [Traingdx, FullBatchAdam])
def test_the_state_dict_continues_a_run_exactly(kind):
    (whole, closure), (resumed, other_closure) = problem(2), problem(2, seed=9)
    optimizer, file = run(kind(whole.parameters()), closure, 120), io.BytesIO()
    torch.save([whole.state_dict(), optimizer.state_dict()], file)
    weights, state = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    resumed.load_state_dict(weights)
    other = kind(resumed.parameters())
    other.load_state_dict(state)
    run(optimizer, closure, 40)
    run(other, other_closure, 40)
    assert torch.equal(whole.weights, resumed.weights)


@pytest.mark.parametrize(
    ("ours", "torchs"), [(FullBatchAdam, torch.optim.Adam), (GradientDescent, torch.optim.SGD)]
)
def test_the_other_rules_match_torch(ours, torchs):
    (first, closure), (second, other_closure) = problem(2), problem(2)
    run(ours(first.parameters(), lr=0.01, **NEVER), closure, 30)
    run(torchs(second.parameters(), lr=0.01), other_closure, 30)
    torch.testing.assert_close(first.weights, second.weights)
