# shellcheck shell=sh
# Making submit calls, with a record before and after each.
# Inputs: $turn, $received (see session.sh), and the dialect's function
#   read_answer CODE   classes a call by its exit code, its output in $answer and its errors in
#                      $part.said. Prints the part's id; or `refused`; `later` if it was not taken
#                      but may be another time; `full` for a limit on queued jobs; or nothing if
#                      the scheduler may have taken it.
# Before `offer`, a call's script may set:
#   directory, environment   where the command runs, and a file of variables for it
#   divisible                if the part can go with only its first $count jobs
#   needs                    ids, each after a space, that must succeed; kept in the jobs' handles
#   later                    to leave the part for another time
#   verdict                  `dropped` or `refused`, to record that and make no call

# A dialect may replace these three.
submit_part() { with_environment "$@"; } # the arguments of `offer`
cancel_part() { :; }                     # ID of a part that was taken after it was voided
room_left() { :; }                       # prints how many more jobs may be queued, if that is known

# The file is read last, since a job's variables can have any name.
with_environment() { # COMMAND...
  # shellcheck disable=SC1090
  [ -z "$environment" ] || . "$environment"
  exec "$@"
}

has_turn() { read -r holder <"$1/turn" && [ "$holder" = "${turn:?}" ]; }
decide() { ln -s "$1" "$part.fate" 2>/dev/null; }

# Installs what was received, runs the file of calls, and names the parts that a limit kept back.
make_calls() { # FILE FOLDER...
  calls=$1 stale='' reached=''
  shift
  for folder do
    (enter_folder "$folder"; has_turn "$folder" || exit 75; install_files "$folder")
    case $? in 0) ;; 75) stale=1; break ;; *) exit 1 ;; esac
  done
  begun=$(date +%s) host=$(uname -n)
  # shellcheck disable=SC1090
  [ -n "$stale" ] || (. "$calls") >/dev/null 2>&1 </dev/null
  rm -f "$calls"
  section full
  cat "${received:?}/full" 2>/dev/null
}

# Once a part has not fitted, the others with its QUOTA are left for later.
begin() { # FOLDER NAME SIZE QUOTA
  [ $(($(date +%s) - begun)) -lt 90 ] || exit
  enter_folder "$1"
  folder=$1 part=$1/parts/$2 size=$3 quota=$4
  directory=$1 environment='' divisible='' needs='' later='' verdict=''
  case "$reached " in *" $quota "*) later=1; echo "$2" >>"$received/full" ;; esac
}

# Submits the part, and leaves in $id its id, `none` or `later`. Exits if no other call may follow.
offer() { # ARGUMENT...
  id=later count=$size
  [ -z "$later" ] || return 0
  room=$([ -n "$verdict" ] || room_left)
  if [ "${room:-1}" -lt 1 ]; then
    echo "${part##*/}" >>"$received/full"
    reached="$reached $quota"
    return 0
  fi
  [ -z "$divisible" ] || [ "${room:-$size}" -ge "$size" ] || count=$room
  while :; do
    echo "$(date +%s) $host $$ $count$needs" >"$part.sent" || exit
    has_turn "$folder" || { decide void; exit; }
    [ -z "$verdict" ] || { id=none; decide "$verdict"; return 0; }
    # shellcheck disable=SC2034 # for read_answer
    answer=$(exec 2>"$part.said"; cd "$directory" && submit_part "$@")
    id=$(read_answer $?)
    # Sites limit the jobs that a user has queued. What fits goes now, and the rest later.
    if [ "$id" = full ] && [ -n "$divisible" ] && [ "$count" -gt 1 ]; then
      count=$((count / 2))
    else
      break
    fi
  done
  case $id in
    "") date +%s >"$part.unclear"; exit ;;
    later) decide void; exit ;;
    refused) decide refused; id=none; return 0 ;;
    full) decide void ;;
    *)
      decide "$id" || [ "$(readlink "$part.fate")" != void ] || { cancel_part "$id"; exit; }
      [ "$count" != "$size" ] || return 0
      ;;
  esac
  id=later reached="$reached $quota"
}
