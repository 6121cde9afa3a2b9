#!/bin/bash
#SBATCH --job-name=experiment
#SBATCH --partition=gpu
#SBATCH --gres=gpu:1
#SBATCH --time=00:10:00
#
# An sbatch script as you have it: set by environment variables, and knowing nothing of jobterm.
#   jobterm launch experiment.sbatch --remote cluster --env EXPERIMENT=r13 --lock r13
#   jobterm resume last --gpus 4
set -eu
folder=$HOME/experiments/${EXPERIMENT:?name the experiment}
latest=$(ls -t "$folder"/*.ckpt 2>/dev/null | head -n 1)
echo "$EXPERIMENT on $SLURM_GPUS_ON_NODE GPU(s)"
python3 train.py --epochs "${EPOCHS:-10}" --checkpoints "$folder" ${latest:+--resume "$latest"}
