# A cut connection must not stop this between an sbatch call and the record of it.
trap '' HUP PIPE
# Inside a job, its own settings would pass for requests.
if [ -n "${SLURM_JOB_ID-}" ]; then
  for name in $(env | sed -nE 's/^(SLURMD?_[A-Za-z0-9_]*)=.*/\1/p'); do
    case $name in SLURM_CONF* | SLURM_JWT | SLURM_CLUSTERS) ;; *) unset "$name" ;; esac
  done
fi
unset SBATCH_ARRAY_INX SBATCH_WAIT SBATCH_CLUSTERS
sbatch=$(command -v sbatch) begun=$(date +%s) host=$(uname -n)

has_turn() { read -r holder <"$1/turn" && [ "$holder" = "$turn" ]; }

# Adds ids to the next call's dependencies. `none` is a part that was not queued, `met` a gate that
# was not needed, `refused-NAME` one that Slurm would not take, `later` one that a cap keeps back.
after() {
  kind=$1; shift
  for id do
    case $kind$id in
      *later) later=1 ;;
      afteroknone) dropped=dropped ;;
      afterokrefused-*) dropped=refused
        { echo "the job that checks its wait_for"; cat "$folder/parts/${id#refused-}.said"; } >"$part.said" ;;
      *none | *met | *refused-*) ;;
      afterok*) needs="$needs $id" waits=$waits,$kind:$id ;;
      *) waits=$waits,$kind:$id ;;
    esac
  done
}

# Parts with the same CAP count against the same limits on queued jobs. Once one of them has not
# fitted, the others are left for later, and named in $capped.
reached='' capped=''
begin() { # FOLDER NAME SIZE CAP
  folder=$1 part=$1/parts/$2 size=$3 cap=$4
  waits= needs= dropped= later= array= throttle= environment= directory=$1
  case "$reached " in *" $cap "*) later=1 capped="$capped $2" ;; esac
}
cap_reached() { id=later reached="$reached $cap"; }

decide() { ln -s "$1" "$part.fate" 2>/dev/null; }

# Submits the part and leaves its id in $id. It fails when no later part may follow.
offer() {
  [ -z "$later" ] || { id=later; return 0; }
  [ $(($(date +%s) - begun)) -lt 90 ] || return 1
  count=$size id=none
  while :; do
    echo "$(date +%s) $host $$ $count$needs" >"$part.sent" || return 1
    has_turn "$folder" || { decide void; return 1; }
    [ -z "$dropped" ] || { decide "$dropped"; return 0; }
    answer=$(
      exec 2>"$part.said" </dev/null
      trap - HUP PIPE
      cd "$directory" || exit 1
      set -- "$sbatch" --parsable ${array:+"--array=0-$((count - 1))$throttle"} \
        ${waits:+"--dependency=${waits#,}" --kill-on-invalid-dep=yes} "$@"
      [ -z "$environment" ] || . "$environment" # last, since a job's variables can have any name
      exec "$@"
    )
    code=$?
    # Sites cap the jobs that a user has queued. What fits goes now, and the rest later.
    [ $code != 0 ] && [ -n "$array" ] && [ $count -gt 1 ] && at_limit || break
    count=$((count / 2))
  done
  answer=$(printf '%s\n' "$answer" | sed -nE 's/^(Submitted batch job )?([0-9]+)(;.*)?$/\2/p' | tail -n 1)
  if [ $code = 0 ] && [ -n "$answer" ]; then
    id=$answer
    decide "$id" || [ "$(readlink "$part.fate")" != void ] || { scancel "$id"; return 1; }
    [ $count = "$size" ] || cap_reached
  elif [ $code = 0 ] || was_killed || said 'timed out|Unable to contact|Zero Bytes|Transport endpoint|onnection|ommunication'; then
    date +%s >"$part.unclear"
    return 1
  elif may_work_later; then
    decide void
    at_limit && cap_reached
  else
    decide refused
  fi
}

# Leaves out its first COUNT options, which name a place, if Slurm would refuse it there.
offer_gate() { # COUNT OPTIONS...
  count=$1; shift
  [ "$count" = 0 ] || [ -n "$later" ] || "$sbatch" --test-only "$@" </dev/null >/dev/null 2>&1 || shift "$count"
  offer "$@"
}

said() { grep -Eq "$1" "$part.said"; }
was_killed() { [ $code -gt 128 ] && [ $code != 255 ]; } # 255 is its own, for a bad option
at_limit() { said '(Max|Grp)SubmitJob'; }
may_work_later() {
  said 'temporarily un|MaxJobCount limit|in standby mode' && return
  # A script's own array cannot be split, and might never fit.
  at_limit && { [ -n "$array" ] || [ "$size" = 1 ]; } && return
  # A job that it needs was forgotten a moment ago; the next offer will know how it ended.
  [ -n "$needs" ] && [ ! -e "$part.own" ] && said 'dependency problem'
}

# Makes the waiting job $1 wait for $id as well. An update replaces the whole list.
put_behind() {
  case $id in none | later) return ;; esac
  had=$(ask squeue --noheader --all --states=PENDING --jobs="$1" --Format=Dependency: | sort -u |
    sed -E 's/\([a-z]*\)|_\*//g' | tr '\n' ,)
  case $had in "" | *\?*) return ;; esac
  had=$(printf %s "afterany:$id,$had" | tr -s ,)
  scontrol update JobId="$1" Dependency="${had%,}" </dev/null >/dev/null 2>&1
  return 0
}
