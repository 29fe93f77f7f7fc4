# The data fusion paper's exact recipe, on the Sindian table whose attributes it lists.
# hpnet compare --config configs/papers/data_fusion.yaml --data.path sindian.xlsx
seeds: 5
vary_split: true
data:
  target: Y house price of unit area
  split: random
  test_share: 0.2
  validation_share: 0.01  # The paper has no validation rows.
  screen: false
  market_index: false
  tier_correction: false
models:
  - name: paper_recipe
    model: fcnn
    options:
      members: 1
      most_rows: null
      scaling: range
      updates: 50000
      patience: null
      final_share: 0
      attributes:
        price: plain
        even: false
        clip: false
        interpolate: 1
        types:
          X1 transaction date: large
          X2 house age: small
          X3 distance to the nearest MRT station: small
          X4 number of convenience stores: large
          X5 latitude: enumerated
          X6 longitude: enumerated
  - {name: linear, scaling: standard, log_price: false}
