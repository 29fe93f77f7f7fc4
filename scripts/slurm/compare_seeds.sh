#!/bin/bash
# A comparison with one Slurm task for each seed, and a last job that gathers their results:
#
#   scripts/slurm/compare_seeds.sh 5 results --data.path sales.csv --data.target price
#
# sbatch reads its own options from the environment, such as SBATCH_PARTITION and SBATCH_GPUS.
set -euo pipefail
seeds=${1:?Give the number of seeds}
folder=${2:?Give a folder that every node can reach}
shift 2

compare=$(printf '%q ' python -m hpnet.compare "$@" --seed_everything 0 --seeds "$seeds" --folder "$folder")
array=$(sbatch --parsable --job-name hpnet-seed --requeue --array "0-$((seeds - 1))" \
    --wrap "$compare --only_seed \$SLURM_ARRAY_TASK_ID")
# afterany: the gathering job fits whatever a failed task left undone.
sbatch --job-name hpnet-gather --dependency "afterany:${array%%;*}" --wrap "$compare"
