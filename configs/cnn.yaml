# CNN+FCNN: convolution, max pooling and dense layers over each house's pixel matrix.
# hpnet fit --config configs/cnn.yaml --data.path FILE --data.target COLUMN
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
