"""Full-batch optimisers for stacked networks, with MATLAB's stop rules.

Every parameter's first dimension is the member. Members adapt and stop on their own, and no
decision reads a tensor in Python, so a GPU is never kept waiting.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

State = dict[str, Tensor]
Evaluate = Callable[[Tensor], State]
STOP_REASONS = ("goal", "gradient", "validation", "updates")


class FullBatchOptimizer(torch.optim.Optimizer):
    """The stop rules. A subclass supplies the update.

    The closure sets the gradients and returns each member's loss: (members,), or (members, 2)
    with the validation loss second. A member stops when its loss reaches `goal`, when its
    gradient is shorter than `least_gradient`, after `patience` validation checks in a row worse
    than the best, or after `updates` updates.
    """

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 0.01,
        goal: float = 1e-5,
        least_gradient: float = 1e-5,
        patience: int | None = 6,
        updates: int = 50_000,
    ) -> None:
        rules = {"goal": goal, "least_gradient": least_gradient, "patience": patience}
        super().__init__(params, {"lr": lr, "updates": updates} | rules)
        if len(self.param_groups) != 1:
            raise ValueError("A full-batch optimiser takes one group of parameters.")

    @property
    def settings(self) -> dict[str, Any]:
        return self.param_groups[0]

    @property
    def progress(self) -> State:
        """Tensors of (members, n). All are floats, as `load_state_dict` would make them."""
        return self.state[self.settings["params"][0]]

    @torch.no_grad()
    def step(self, closure: Callable[[], Tensor]) -> Tensor:  # type: ignore[override]
        """Try one update, and return the training losses of the weights that are kept."""
        state = self.progress

        def evaluate(weights: Tensor) -> State:
            self._assign(weights)
            with torch.enable_grad():
                losses = closure().detach().view(len(weights), -1)
            gradient = _flatten(each.grad for each in self.settings["params"])
            return {"weights": weights, "losses": losses, "gradient": gradient}

        if "losses" not in state:
            self._begin(evaluate(_flatten(self.settings["params"])))
        running = self.running()
        for name, value in self._update(state, evaluate).items():
            state[name] = torch.where(running, value, state[name])
        state["updates"] = state["updates"] + running
        if self._validating:
            self._validate(running)
        self._assign(state["weights"])
        return state["losses"][:, 0]

    def stops(self) -> dict[str, Tensor]:
        """For each rule, the members that it has stopped: (members, 1)."""
        state, settings = self.progress, self.settings
        met = (
            state["losses"][:, :1] <= settings["goal"],
            state["gradient"].norm(dim=1, keepdim=True) < settings["least_gradient"],
            state["failures"] >= (settings["patience"] or math.inf),
            state["updates"] >= state["limit"],
        )
        return dict(zip(STOP_REASONS, met, strict=True))

    def running(self) -> Tensor:
        goal, gradient, validation, updates = self.stops().values()
        return ~(goal | gradient | validation | updates)

    def kept(self) -> list[Tensor]:
        """The parameters that validated best or, with no validation stop, the latest."""
        return self._unflatten(self.progress["best_weights" if self._validating else "weights"])

    @torch.no_grad()
    def restart(self, share: float) -> None:
        """Go back to the kept weights, to take `share` as many updates again on another loss."""
        state = self.progress
        taken = state["best_updates" if self._validating else "updates"]
        self._assign(state["best_weights" if self._validating else "weights"])
        state.clear()
        state["limit"] = (taken * share).ceil()

    def _initial(self, state: State) -> State:
        """The update rule's own state."""
        return {}

    def _update(self, state: State, evaluate: Evaluate) -> State:
        raise NotImplementedError

    @property
    def _validating(self) -> bool:
        return self.settings["patience"] is not None and self.progress["losses"].shape[1] > 1

    def _begin(self, start: State) -> None:
        state, zeros = self.progress, torch.zeros_like(start["losses"][:, :1])
        state.setdefault("limit", zeros + self.settings["updates"])
        state.update(start, rate=zeros + self.settings["lr"], updates=zeros, failures=zeros)
        state.update(
            best_weights=start["weights"], best_loss=start["losses"][:, -1:], best_updates=zeros
        )
        state.update(self._initial(state))

    def _validate(self, running: Tensor) -> None:
        state, loss = self.progress, self.progress["losses"][:, 1:]
        better, worse = loss < state["best_loss"], loss > state["best_loss"]
        state["failures"] = (state["failures"] + (worse & running)) * ~better
        state["best_loss"] = torch.where(better, loss, state["best_loss"])
        state["best_weights"] = torch.where(better, state["weights"], state["best_weights"])
        state["best_updates"] = torch.where(better, state["updates"], state["best_updates"])

    def _unflatten(self, weights: Tensor) -> list[Tensor]:
        parameters = self.settings["params"]
        pieces = weights.split([each.numel() // len(each) for each in parameters], dim=1)
        return [piece.reshape(each.shape) for piece, each in zip(pieces, parameters, strict=True)]

    def _assign(self, weights: Tensor) -> None:
        for parameter, value in zip(self.settings["params"], self._unflatten(weights), strict=True):
            parameter.copy_(value)


class Traingdx(FullBatchOptimizer):
    """Gradient descent with momentum and an adaptive rate, which undoes steps that do harm."""

    MOMENTUM, RISE, FALL, TOLERANCE = 0.9, 1.05, 0.7, 1.04

    def _initial(self, state: State) -> State:
        return {"move": -state["rate"] * state["gradient"]}

    def _update(self, state: State, evaluate: Evaluate) -> State:
        descent = -state["rate"] * state["gradient"]
        move = descent.lerp(state["move"], self.MOMENTUM)
        trial = evaluate(state["weights"] + move)
        before, after = state["losses"][:, :1], trial["losses"][:, :1]
        accepted = after <= self.TOLERANCE * before  # False for a loss that is not finite.
        rate = torch.where(after < before, state["rate"] * self.RISE, state["rate"])
        return {name: torch.where(accepted, trial[name], state[name]) for name in trial} | {
            "rate": torch.where(accepted, rate, rate * self.FALL),
            "move": torch.where(accepted, move, descent * self.FALL),
        }


class GradientDescent(FullBatchOptimizer):
    """MATLAB's `traingd`: a fixed rate and no momentum."""

    def _update(self, state: State, evaluate: Evaluate) -> State:
        return evaluate(state["weights"] - state["rate"] * state["gradient"])


class FullBatchAdam(FullBatchOptimizer):
    """Adam with torch's default constants."""

    def _initial(self, state: State) -> State:
        return {name: torch.zeros_like(state["weights"]) for name in ("mean", "square")}

    def _update(self, state: State, evaluate: Evaluate) -> State:
        count = state["updates"] + 1
        mean = state["mean"].lerp(state["gradient"], 0.1)
        square = state["square"].lerp(state["gradient"].square(), 0.001)
        direction = mean / (1 - 0.9**count) / ((square / (1 - 0.999**count)).sqrt() + 1e-8)
        moved = evaluate(state["weights"] - state["rate"] * direction)
        return moved | {"mean": mean, "square": square}


def _flatten(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([each.reshape(len(each), -1) for each in tensors], dim=1)
