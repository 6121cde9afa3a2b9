# Starting, watching and stopping run scripts. Each function takes TOKEN and the attempt's FOLDER.

noted() { sed -n "/^$1=/{s/^$1=//p;q;}" "$folder/status" 2>/dev/null; }

# Sets `script` to the pid of the attempt's script, or to 0. A script has its token as an argument,
# which tells it from a later process with the same pid.
find_script() {
  token=$1 folder=$2 script=0
  pid=$(noted pid)
  if [ -n "$pid" ]; then set -- "/proc/$pid/cmdline"; else set -- /proc/[0-9]*/cmdline; fi
  pid=$(grep -lszxF "$token" "$@" | sed -n '1s/[^0-9]//gp')
  script=${pid:-0}
}

begin_report() { echo "$boot $(date +%s.%N)"; }

# The script is looked for first: one that ends meanwhile has written its status.
report() {
  find_script "$@"
  stray= begun=0
  [ ! -d "$folder" ] || begun=1
  [ $script != 0 ] || [ -n "$(noted exit)" ] || stray=$(job_processes "$token" | sed 1q)
  printf '\036%s %s %s %s\n' "$token" $script "${stray:-0}" $begun
  cat "$folder/status" 2>/dev/null
}

# unpack FOLDER: takes the scripts from stdin, and stays there. Sets `trouble` if there is no room.
unpack() {
  (umask 077; mkdir -p "$1") && cd "$1" && tar -xzf - && return
  trouble=$(unwritable "$1")
  [ -n "$trouble" ] || exit 1
}
trouble=

# start TOKEN FOLDER SCRIPT ATTEMPT, in the folder that the scripts were unpacked in.
start() {
  [ ! -d "$2" ] && [ -z "$trouble" ] || return 0
  (umask 077; mkdir -p "${3%/*}") && mv -f "$1.sh" "$3" || return
  # With `&`, sh would leave the job deaf to SIGINT.
  if setsid -f true 2>/dev/null; then jobterm_path=$PATH setsid -f sh "$3" "$4" "$1"
  else jobterm_path=$PATH setsid sh "$3" "$4" "$1" & fi
} </dev/null >/dev/null 2>"$1.err"

# await TOKEN FOLDER KEY: until the script has noted KEY, or is gone. Says why if it never began.
await() {
  absent=0 waited=0
  while find_script "$1" "$2"; [ -z "$(noted "$3")$(noted exit)" ] && [ $waited -lt 150 ]; do
    if [ $script = 0 ]; then absent=$((absent + 1)); else absent=0; fi
    [ $absent -lt 10 ] && [ -z "$trouble" ] || break
    waited=$((waited + 1))
    sleep 0.1
  done
  report "$1" "$2"
  if [ $begun$script = 00 ]; then
    said=$trouble
    [ -n "$said" ] || said=$(tail -n 1 "$1.err")
    [ -n "$said" ] || said=$(unwritable "${2%/*}")
    echo "unstarted=$said"
    rm -f "$1.env"
  fi
  [ -z "$(noted exit)" ] || rm -f "$1.env"
  rm -f "$1.sh" "$1.err"
}

signal_script() { find_script "$1" "$2"; [ $script != 0 ] && kill -s "$3" $script; }

# The timer stops and goes on with the job, so a pause does not use up its time.
signal_all() {
  find_script "$1" "$2"
  everyone=$(job_processes "$token" $script "$(noted child)")
  [ -n "$everyone" ] || return 1
  case $3:$script in *:0) ;; STOP:* | CONT:*) everyone="$everyone $(noted timer)" ;; esac
  kill -s "$3" $everyone 2>/dev/null || :
}

# stop TOKEN FOLDER WHY SIGNAL GRACE. It goes on by itself, in case the connection does not.
stop() {
  find_script "$1" "$2"
  # Taking the folder keeps a script that is still on its way from running.
  if [ ! -d "$folder" ] && (umask 077; mkdir -p "${folder%/*}") && mkdir "$folder"; then
    printf '%s\n' "token=$token" "stop=$3" exit=143 >"$folder/status"
    release "$token"
    return 0
  fi
  [ -z "$(noted exit)" ] || return 0
  signal=$4 patience=$5
  if [ -z "$(noted stop)" ]; then echo "stop=$3" >>"$folder/status"
  elif [ $signal != KILL ]; then signal=CONT; fi
  child=$(noted child)
  [ $script = 0 ] || kill -s CONT $script $(noted timer)
  [ $script = 0 ] || [ -n "$child" ] || kill -s TERM $script
  (trap '' HUP; end_processes $signal $patience "$token" $script "$child") </dev/null >/dev/null &
} 2>/dev/null
