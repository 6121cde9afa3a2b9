# shellcheck shell=sh
# Asks sbatch what a user's script requests. Input: the script, on stdin.
# Prints a folder, which sbatch puts before relative paths, and then sbatch's list of options.
# It lists them before it opens the file of --bbf, whose absence keeps it from the controller.
read_script() (
  unset SBATCH_ARRAY_INX SBATCH_WAIT SBATCH_CLUSTERS SLURM_CLUSTERS
  folder=$(mktemp -d) && cd -P "$folder" || exit 0
  pwd
  sbatch --verbose --test-only --bbf="$folder/absent" 2>&1
  cd / && rmdir "$folder"
  exit 0
)
