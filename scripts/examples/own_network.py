"""A network of your own. `python own_network.py` trains it on a simulated market."""

from torch import nn

import hpnet
from hpnet.data.simulation import simulate_market
from hpnet.training import MiniBatchRegressor


class OwnNetwork(MiniBatchRegressor):
    def __init__(self, width: int = 64, **options) -> None:
        super().__init__(**options)  # This also saves `width` in `self.hparams`.

    def build_network(self, inputs: int) -> nn.Module:
        width = self.hparams.width
        return nn.Sequential(
            nn.Linear(inputs, width), nn.LayerNorm(width), nn.GELU(), nn.Linear(width, 1)
        )


if __name__ == "__main__":
    sales = simulate_market(1000).sales
    valuer = hpnet.train(sales, target="price", model=OwnNetwork, output="own.hpnet")
    print(f"RMSLE on unseen sales: {valuer.scores['rmsle']:.3f}")
    print(hpnet.load("own.hpnet", trusted=["own_network.OwnNetwork"]).predict(sales[:3]))
