data:
  path: sales.csv
  target: price
model:
  class_path: ComparablesCNN
  init_args:
    channels: 4
    members: 1
    width: 8
trainer:
  accelerator: cpu
  max_epochs: 4
