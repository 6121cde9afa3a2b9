# For a machine that shares no files with the submit machine. The project and the run folder are
# rebuilt in the scratch folder, and what the job wrote there goes home through `back`.
scratch=$PWD
tree=$scratch/.jobterm
run=$tree/run
script=$tree/script

unpack() {
  mkdir -p back "$tree/source" || return 1
  case $scratch in *[!A-Za-z0-9_./@+-]*) echo "jobterm: cannot run in $scratch"; return 1 ;; esac
  mv "./$run_name" "$run" && tar -xzf "$archive" -C "$tree/source" || return 1
  sent_paths | while IFS= read -r path; do
    mkdir -p "$(dirname "$tree/source/$path")" && rm -rf "$tree/source/$path" &&
      mv "./${path##*/}" "$tree/source/$path" || exit 1
  done || return 1
  result_folders | while IFS= read -r path; do mkdir -p "$tree/source/$path"; done
  mkdir -p "$tree/source/$work"
  extra_inputs | while IFS= read -r name; do mv "./$name" "$tree/source/$work/"; done
  mv "./$env_file" "$tree/env"
  sed "s|$stand_in|$tree|g" "$token.sh" >"$script"
  # A transfer loses the times that tell which checkpoint is the newest.
  [ ! -f "$run/.times" ] || (cd "$tree" && while read -r time path; do
    touch -c -d "@$time" "$path"
  done <"$run/.times")
  : >"$tree/unpacked"
  sleep 1
}

# Only what is new goes back, so a copy never replaces what another job has written since.
repack() (
  cd "$tree" || exit
  [ -z "$checkpoint" ] || find run source -type f -exec stat -c '%Y %n' {} + >run/.times
  find source run \( -type l -o ! -type d \( ! -cnewer unpacked -o -name '*.pyc' \) \) -exec rm -f {} +
  find source -depth -type d -empty ! -cnewer unpacked -exec rmdir {} \;
  mv run "$scratch/back/run"
  [ -d source ] || exit 0
  lasting_paths | while IFS= read -r path; do
    [ ! -e "source/$path" ] || {
      mkdir -p "$(dirname "$scratch/back/source/$path")" &&
        mv "source/$path" "$scratch/back/source/$path"
    }
  done
  mv source "$scratch/back/code"
)
