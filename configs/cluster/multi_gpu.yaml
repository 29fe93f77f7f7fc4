# Every GPU of one machine. Under Slurm, ask for one task for each.
trainer:
  accelerator: gpu
  devices: auto
  strategy: ddp
