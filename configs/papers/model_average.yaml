# The model average paper, on Lianjia's Beijing sales.
# hpnet compare --config configs/papers/model_average.yaml --data.path beijing.csv
# Without the column that is only known afterwards: --data.exclude+ communityAverage
# Its one-attribute fits: --data.only '[communityAverage]' or --data.only '[square]'
seeds: 5
vary_split: true
paper_rules: [s_aic, s_bic]  # The paper's own weights, ranked beside hpnet's.
rule: jackknife  # hpnet's choice, which is the average that is saved.
data:
  target: totalPrice
  split: random
  test_share: 0.3
  exclude: [Cid]
  roles:
    district: category
    buildingType: category
    renovationCondition: category
    buildingStructure: category
  market_index: false
  tier_correction: false
  increasing: none
models:
  - &steps {name: linear, scaling: standard, impute: kmeans, polynomial: 2, log_price: false}
  - {<<: *steps, name: lasso, log_price: true, grid: {alpha: [0.0003, 0.003]}}
  - {<<: *steps, name: pcr, grid: {n_components: [0.99, 0.999]}}
  - {<<: *steps, name: pcr_average}
  - {<<: *steps, name: svr, polynomial: 1}
  - {<<: *steps, name: decision_tree, polynomial: 1, grid: {min_samples_leaf: [5, 15]}}
  - {<<: *steps, name: random_forest, polynomial: 1, options: {n_estimators: 50}}
  - {<<: *steps, name: extra_trees, polynomial: 1, options: {n_estimators: 50}}
  - {<<: *steps, name: gradient_boosting, polynomial: 1}
  - {<<: *steps, name: xgboost, polynomial: 1}
  - {name: network, model: mlp, options: {depth: 1, width: 32, attributes: {price: plain}}}
