# Two machines of four GPUs. scripts/slurm/fit.sbatch sets both counts from the job.
trainer:
  accelerator: gpu
  devices: 4
  num_nodes: 2
  strategy: ddp
