#!/bin/bash
# Runs a card under Slurm, and goes back in the queue until it is finished.
#
#   sbatch runs/slurm.sh CARD                 one job
#   sbatch --array=1-8 runs/slurm.sh CARD     eight shards; afterwards: mcrel merge *.shard-*-of-8.h5 -o all.h5
#
#SBATCH --job-name=mcrel
#SBATCH --time=04:00:00
#SBATCH --cpus-per-task=8
#SBATCH --requeue
#SBATCH --open-mode=append

shard=()
if [ -n "${SLURM_ARRAY_TASK_ID:-}" ]; then
    if [ "$SLURM_ARRAY_TASK_MIN" -gt 1 ] || [ "$SLURM_ARRAY_TASK_COUNT" -lt 2 ]; then
        echo "Submit the whole array, such as --array=1-8: shards that are finished exit at once." >&2
        exit 2
    fi
    shard=(--shard "$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))/$SLURM_ARRAY_TASK_COUNT")
fi

# mcrel reads SLURM_JOB_END_TIME and stops before it. Where Slurm does not set that, add --walltime after CARD.
mcrel run "$@" "${shard[@]}"
status=$?
if [ "$status" -eq 75 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
