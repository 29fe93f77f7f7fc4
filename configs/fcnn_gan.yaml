# fcnn.yaml, with a GAN's sales mixed into training.
# hpnet fit --config configs/fcnn_gan.yaml --data.path FILE --data.target COLUMN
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
    gan:
      share: 0.25
      loss: paper
