# Every model that hpnet has. Expect several minutes for 20,000 sales.
models:
  - comparables
  - fcnn
  - mlp
  - cnn
  - fcnn_gan
  - cnn_gan
  - linear
  - {name: lasso, impute: kmeans, polynomial: 2, grid: {alpha: [0.0003, 0.001, 0.003]}}
  - {name: pcr, polynomial: 2, grid: {n_components: [0.95, 0.99, 0.999]}}
  - {name: pcr_average, polynomial: 2}
  - svr
  - {name: knn, grid: {n_neighbors: [4, 8, 16]}}
  - {name: decision_tree, grid: {min_samples_leaf: [5, 10, 20]}}
  - random_forest
  - extra_trees
  - gradient_boosting
  - xgboost
  - {name: xgboost_neighbours, model: xgboost, neighbours: true}
