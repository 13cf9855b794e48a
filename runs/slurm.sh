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

job=${SLURM_JOB_ID:-}
arguments=()
for argument in "$@"; do
    # A job that is back from the queue must not start again.
    if [ "$argument" != --overwrite ] || [ "${SLURM_RESTART_COUNT:-0}" -eq 0 ]; then
        arguments+=("$argument")
    fi
done

if [ -n "${SLURM_ARRAY_TASK_ID:-}" ]; then
    first=$SLURM_ARRAY_TASK_MIN count=$SLURM_ARRAY_TASK_COUNT
    if [ "$first" -gt 1 ] || [ "$count" -lt 2 ] || [ $((SLURM_ARRAY_TASK_MAX - first + 1)) -ne "$count" ]; then
        echo "Submit the whole array, such as --array=1-8: shards that are finished exit at once." >&2
        exit 2
    fi
    arguments+=(--shard "$((SLURM_ARRAY_TASK_ID - first + 1))/$count")
    # The last task has the array's own SLURM_JOB_ID, and requeueing that would cancel all the others.
    job=${SLURM_ARRAY_JOB_ID}_${SLURM_ARRAY_TASK_ID}
fi

# mcrel stops before SLURM_JOB_END_TIME. Slurm sets that only from 23.02 on, and it may be left from another job.
end=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs "$job" --format %e)
if [[ $end =~ ^[0-9]+$ ]]; then
    export SLURM_JOB_END_TIME=$end
fi

# If bash died of the SIGTERM at the time limit or of scancel, Slurm would kill mcrel before it had committed.
trap : TERM
mcrel run "${arguments[@]}"
status=$?
if [ "$status" -eq 75 ]; then
    scontrol requeue "$job"
fi
exit "$status"
