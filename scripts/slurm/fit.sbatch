#!/bin/bash
# One training run, on any number of nodes and devices. With hpnet's environment active:
#
#   sbatch --nodes 2 --ntasks-per-node 4 --gpus-per-node 4 scripts/slurm/fit.sbatch \
#       --data.path sales.csv --data.target price --output model.hpnet
#
# Shortly before its time runs out, the job requeues itself, and then continues from its last epoch.
#SBATCH --job-name=hpnet-fit
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@90
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# Since Slurm 22.05, srun does not inherit the job's --cpus-per-task.
srun --kill-on-bad-exit ${SLURM_CPUS_PER_TASK:+--cpus-per-task "$SLURM_CPUS_PER_TASK"} \
    python -m hpnet.fit "$@" \
    --trainer.num_nodes "$SLURM_JOB_NUM_NODES" --trainer.devices "$SLURM_NTASKS_PER_NODE"
