# A plain fully connected network.
# hpnet fit --config configs/mlp.yaml --data.path FILE --data.target COLUMN
model:
  class_path: MLP
  init_args:
    depth: 3
    width: 128
    learning_rate: 0.005
    final_share: 0.25
