# cnn.yaml, with a GAN's sales mixed into training.
# hpnet fit --config configs/cnn_gan.yaml --data.path FILE --data.target COLUMN
model:
  class_path: CNN
  init_args:
    channels: 16
    kernel: 3
    pool: 2
    depth: 2
    width: 128
    learning_rate: 0.005
    final_share: 0.25
    gan:
      share: 0.25
      loss: paper
