# The CNN and GAN paper: library-default baselines on plain prices, and its four networks.
# hpnet compare --config configs/papers/cnn_gan.yaml --data.path king_county_2019_train.csv
seeds: 5
vary_split: true
data:
  target: price
  split: random
  test_share: 0.2
  validation_share: 0.02
  roles: {zipcode: number}
  screen: false
  market_index: false
  tier_correction: false
  increasing: none
models:
  - {name: linear, scaling: standard, log_price: false}
  - {name: random_forest, model: sklearn.ensemble.RandomForestRegressor, scaling: standard, log_price: false}
  - {name: knn, model: sklearn.neighbors.KNeighborsRegressor, scaling: standard, log_price: false}
  - {name: xgboost, model: xgboost.XGBRegressor, scaling: standard, log_price: false}
  - name: fcnn
    model: mlp
    options:
      attributes: &steps {least_correlation: 0.02, drop_dearest: 0.001, price: plain, even: false, layout: plain}
  - {name: fcnn_gan, model: mlp, options: {attributes: *steps, gan: {loss: paper}}}
  - {name: fcnn_cnn, model: cnn, options: {attributes: *steps}}
  - {name: fcnn_gan_cnn, model: cnn, options: {attributes: *steps, gan: {loss: paper}}}
