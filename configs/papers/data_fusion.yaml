# The data fusion paper's recipe, on the Sindian table whose attributes it lists.
# hpnet compare --config configs/papers/data_fusion.yaml --data.path sindian.xlsx
seeds: 5
vary_split: true
training_scores: true  # Its 97.87% is a correlation on the training rows.
data:
  target: Y house price of unit area
  split: random
  test_share: 0.2
  validation_share: 0.01  # The paper has no validation rows.
  # The paper counts seven inputs and lists six. The table's seventh column is its serial number.
  identifier: none
  roles: {"No": number}
  screen: false
  increasing: none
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
          X5 latitude: large
          X6 longitude: large
  - {name: linear, scaling: standard, log_price: false}
