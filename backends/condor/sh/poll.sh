# shellcheck shell=sh disable=SC2154
# Reading HTCondor's queues and history. Inputs: $attributes, and what client.sh defines.
section clock; date '+%s %z'
section schedd; echo "$default_schedd"

own_queue() {
  section "queue $default_schedd"
  queue "$me" -json -attributes "$attributes" || exit 1
}

other_queues() { # SCHEDD...
  for schedd do
    [ "$schedd" != "$default_schedd" ] || continue
    found=$(queue "$me" -json -attributes "$attributes") || continue
    section "queue $schedd"; printf '%s\n' "$found"
  done
}

# Unbounded, condor_history reads every job that the schedd remembers. A poll can do without it.
past_ads() { # condor_history's arguments...
  section history
  past=$(ask condor_history "$@" -json -attributes "$attributes" 2>/dev/null) || return 0
  printf '%s\n' "$past"
}

recent_history() (
  patience=${patience:+timeout 15}
  past_ads "$me" -match 500 -scanlimit 10000 -since "EnteredCurrentStatus < $(($(date +%s) - 86400))"
)

look_up() { # ID, whoever owns it
  section "queue ${schedd:-$default_schedd}"
  live=$(queue -allusers "$1" -json -attributes "$attributes") || exit 1
  printf '%s\n' "$live"
  case $1 in
    *.*) [ -n "$live" ] || past_ads "$1" -match 1 -scanlimit 50000 ;;
    *) past_ads "$1" -scanlimit 50000 ;;
  esac
}

analyse() { # ID, after look_up
  section analysis
  case $live in *'"JobtermOpen": false'*) ;; *'"JobStatus": 1'*)
    ask condor_q -allusers -better-analyze "$1" 2>/dev/null ;;
  esac
}
