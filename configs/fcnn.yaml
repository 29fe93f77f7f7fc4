# Five hidden layers of four tanh units, trained by traingdx with a validation stop.
# hpnet fit --config configs/fcnn.yaml --data.path FILE --data.target COLUMN
model:
  class_path: FCNN
  init_args:
    members: 3  # Seeds averaged, since so narrow a network depends much on its first weights.
    depth: 5
    width: 4
    activation: tanh
    optimizer: traingdx
    learning_rate: 0.01
    updates: 8000
    patience: 500
    final_share: 0.2
