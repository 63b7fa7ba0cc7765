#!/bin/bash
#SBATCH --array=0-7
#SBATCH --cpus-per-task=4
#SBATCH --mem=16G
#SBATCH --time=04:00:00
#SBATCH --requeue

# One shard of a sweep for each task of the array. Submit it from the checkout, after `./vla setup`:
#
#     sbatch examples/slurm/sweep.sbatch OUT SUITES --policy POLICY [more options of `vla eval`]
#
# To run only some shards again, keep their count: SHARDS=8 sbatch --array=2,5 examples/slurm/sweep.sbatch ...
set -euo pipefail
out=$1
shift
exec ./vla eval "$@" \
    --shard "$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" \
    --out "$out/shard-$SLURM_ARRAY_TASK_ID"
