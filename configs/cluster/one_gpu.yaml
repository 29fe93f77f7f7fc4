# Add to any model: hpnet fit --config configs/cnn.yaml --config configs/cluster/one_gpu.yaml ...
trainer:
  accelerator: gpu
  devices: 1
