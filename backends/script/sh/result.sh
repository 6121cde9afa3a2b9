# shellcheck shell=sh
# Copies declared results from a frozen copy to the persistent project folder, where no link took them
# there: the name was new or a glob, or the job replaced the link.
# Reads $jobterm_token, $jobterm_run, $jobterm_result and $JOBTERM_NODE_RANK, and $jobterm_failed,
# which is set if the command did not succeed.

signature() { LC_ALL=C ls -lnid -- "$1" 2>/dev/null; }

# may_replace LASTING. An unsuccessful attempt replaces only what an earlier one of its job copied,
# and its `creates`, which is then recorded as unfinished.
may_replace() {
  [ -n "$jobterm_failed" ] && [ -e "$1" ] || return 0
  [ -z "$jobterm_result" ] || case $1/ in "${jobterm_result%/}"/*) return 0 ;; esac
  # shellcheck disable=SC2154
  grep -qsxF -- "$(signature "$1")" "$jobterm_run/.copied"
}

# keep_whole OWN LASTING. A file or a new folder appears whole or not at all.
keep_whole() {
  # shellcheck disable=SC3013
  [ ! -e "$2" ] || [ "$1" -nt "$2" ] || return 0
  # shellcheck disable=SC2154
  part=$2.part-$jobterm_token-$JOBTERM_NODE_RANK
  mkdir -p "${2%/*}/" && cp -pRH -- "$1" "$part" &&
    if [ -d "$2" ]; then [ -d "$1" ]; else mv -f "$part" "$2"; fi # another rank may be first
  copied=$?
  rm -rf "$part"
  [ -z "$jobterm_failed" ] || signature "$2" >>"$jobterm_run/.copied"
  return $copied
}

# keep_path OWN LASTING [SINCE]. Deletes nothing, and leaves a newer file alone. With SINCE, a
# file, only what was written after it is taken: the rest is the project's frozen code.
keep_path() (
  # shellcheck disable=SC3013
  [ -e "$1" ] && ! [ "$1" -ef "$2" ] || exit 0
  if [ -d "$1" ] && { [ -d "$2" ] || [ -n "$3" ]; }; then
    failed=0
    for each in "$1"/* "$1"/.[!.]* "$1"/..?*; do
      [ -L "$each" ] && [ -d "$each" ] && continue
      [ "${each##*/}" = __pycache__ ] || keep_path "$each" "$2/${each##*/}" "$3" || failed=1
    done
    exit $failed
  fi
  # shellcheck disable=SC3013
  [ -z "$3" ] || [ "$1" -nt "$3" ] || exit 0
  # An empty folder may be one that jobterm made for what has proved to be a file.
  [ -d "$1" ] || rmdir "$2" 2>/dev/null
  ! may_replace "$2" || keep_whole "$1" "$2"
)

# unlinked FOLDER OWN COMMAND...: runs a command of creates.sh on the `creates` in the copy, unless
# that is a link to the lasting one.
unlinked() (
  cd "$1" || exit 0
  # shellcheck disable=SC3013
  ! [ "$2" -ef "$jobterm_result" ] || exit 0
  jobterm_result=$2
  shift 2
  "$@"
) 2>/dev/null

# keep_result FOLDER OWN LASTING, for `creates`. Fails if the copy did, since half must not pass
# for a result.
keep_result() (
  cd "$1" || exit 0
  keep_path "${2%/}" "${3%/}" ""
) 2>/dev/null

# blame_folders LOG OUTPUT..., after a failure: notes an output that was made a folder, if the job
# tried to write a file there.
blame_folders() {
  complaints=$(tail -n 30 "$1" 2>/dev/null | grep -i 'is a directory') || return 0
  shift
  for output do
    case $complaints in *"$output"[!/_.[:alnum:]-]* | *"$output")
      [ ! -d "$output" ] || [ -n "$(ls -A "./$output/")" ] || note problem=folder "output=$output" ;;
    esac
  done
}

# keep_outputs LASTING SINCE PATH..., from the job's folder. LASTING is that folder's twin.
keep_outputs() {
  persistent=$1 since=$2
  shift 2
  for output do
    keep_path "./${output%/}" "$persistent/${output%/}" "$since" ||
      echo "jobterm: cannot copy $output to $persistent, so it stays in $PWD"
  done
}
