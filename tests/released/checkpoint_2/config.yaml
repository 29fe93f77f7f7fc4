# lightning.pytorch==2.6.6
seed_everything: 0
trainer:
  accelerator: cpu
  strategy: auto
  devices: 1
  num_nodes: 1
  fast_dev_run: false
  max_steps: -1
  overfit_batches: 0.0
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  enable_model_summary: false
  accumulate_grad_batches: 1
  inference_mode: true
  use_distributed_sampler: true
  detect_anomaly: false
  barebones: false
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  enable_autolog_hparams: true
model:
  class_path: hpnet.training.ComparablesCNN
  init_args:
    members: 1
    width: 8
    channels: 4
    nearest: 12
    alike: 8
    learning_rate: 0.02
    final_share: 0.35
data:
  path: sales.csv
  target: price
  roles: {}
  exclude: []
  only: []
  keep: []
  split: auto
  test_share: 0.1
  split_seed: 0
  screen: true
  market_index: true
  tier_correction: true
