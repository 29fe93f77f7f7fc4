# The regression paper: multiple linear regression beside a small network. It names no data set.
# hpnet compare --config configs/papers/regression.yaml --data.path FILE --data.target COLUMN
# Each attribute's effect is in the run's effects.csv.
seeds: 5
vary_split: true
data:
  split: random
  test_share: 0.2
  market_index: false
  tier_correction: false
  increasing: none
models:
  - {name: linear, scaling: standard, log_price: false}
  - {name: network, model: mlp, options: {depth: 2, width: 32, attributes: {price: plain}}}
