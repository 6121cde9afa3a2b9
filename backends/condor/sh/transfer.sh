# For a machine that shares no files with the submit machine. The project and the run folder are
# rebuilt in the scratch folder, and what the job wrote there goes home through `jobterm-back`.
scratch=$PWD
tree=$scratch/.jobterm
back=$scratch/jobterm-back
run_dir=$tree/run

bring() { # name place
  if [ -d "./$1" ] && [ -d "$2" ]; then cp -pRf "./$1/." "$2"
  else mkdir -p "${2%/*}" && rm -rf "$2" && mv "./$1" "$2"
  fi
}

unpack() {
  mkdir -p "$back" "$tree/source" && . "./$part.cargo" || return 1
  case $scratch in *[!A-Za-z0-9_./@+-]*) echo "jobterm: cannot run in $scratch"; return 1 ;; esac
  mv "./$run_name" "$run_dir" && tar -xzf "$archive.tgz" -C "$tree/source" || return 1
  for kind in commit diff; do mv "$archive.$kind" "$tree/source.$kind"; done
  find "$tree/source" -type l -lname '/*' -exec sh -c \
    'for link do case $(readlink "$link") in "$0"/*) rm "$link" ;; esac; done' "$source_dir" {} +
  sent_paths | while IFS= read -r path; do
    bring "${path##*/}" "$tree/source/$path" || exit 1
  done || return 1
  result_folders | while IFS= read -r path; do mkdir -p "$tree/source/$path"; done
  mkdir -p "$tree/source/$work"
  extra_inputs | while IFS= read -r name; do bring "$name" "$tree/source/$work/$name"; done
  mv "./$part.env" "$tree/env"
  sed "s|$stand_in|$tree|g" "$script" >"$tree/script" || return 1
  script=$tree/script
  # A transfer loses the times that tell which checkpoint is the newest.
  [ ! -f "$run_dir/.times" ] || (cd "$tree" && while read -r time path; do
    touch -c -d "@$time" "$path"
  done <"$run_dir/.times")
  : >"$tree/unpacked"
  sleep 1
}

# An earlier attempt's log may have been sent along. It must go before the job can write there.
clear_log() {
  log=$(settings_only=1; . "$script"; JOBTERM_ATTEMPT=$attempt JOBTERM_NODE_RANK=0; log_path)
  rm -f "$log"
}

# HTCondor streams this script's output to the submit machine.
stream_log() { tail -c +1 -s 0.2 -F --pid=$child "$log" 2>/dev/null & }

send_back() { # path place
  [ ! -e "$1" ] || { mkdir -p "${2%/*}" && mv "$1" "$2"; }
}

# Only what is new goes back, so a copy never replaces what another job has written since.
repack() {
  wait
  cd "$tree" || return 1
  rm -f "run/attempt-$attempt/log"
  [ -z "$checkpoint" ] || find run source -type f -exec stat -c '%Y %n' {} + >run/.times
  find source run ! -type d \( ! -type f -o ! -cnewer unpacked -o -name '*.pyc' \) -exec rm -f {} +
  find source -depth -type d -empty ! -newer unpacked -exec rmdir {} \;
  mkdir -p source
  find source -depth -type d -empty -name __pycache__ -exec rmdir {} \;
  send_back run "$back/$runs_link/$run_name" || return 1
  persistent_paths | while IFS= read -r path; do
    send_back "source/$path" "$back/$source_link/$path" || exit 1
    IFS= # the path may be a glob, but is never several
    for match in source/$path; do
      send_back "$match" "$back/$source_link/${match#source/}" || exit 1
    done
  done && send_back source "$back/$top_link"
}
