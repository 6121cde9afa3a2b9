#!/bin/sh
# The gate: a scheduler-universe job that lets a batch's jobs start when their turn has come.
# It keeps no state, so it can be killed and started again at any moment. It asks the schedd
# only when a file has changed, and leaves when no job is left behind it.
generation=$1 batch=$2
umask 077
. ./common.sh
[ ! -f gate.env ] || . ./gate.env
schedd=

fingerprint() {
  { ls -ln plan gate.owner ./*.met; tr '\n' '\0' <watched | xargs -0 ls -ln; } 2>/dev/null | cksum
}

among() { printf 'stringListMember(JobtermToken ?: "", "%s")' "$1"; }

pass() {
  condor_q -constraint "JobtermBatch =?= \"$batch\"" -af JobtermToken JobStatus JobtermOpen \
    >queue </dev/null || return 1
  awk -f gate.awk queue plan >orders || return 1
  wanted= waiting= trouble=
  while read -r order subject why; do
    case $order in
      open) condor_qedit -constraint "$(among "$subject")" JobtermOpen true || trouble=1
        condor_reschedule ;;
      close) condor_qedit -constraint "$(among "$subject") && JobStatus != 2" JobtermOpen false ;;
      mark) echo "$why" >"$subject.dropped" || return 1 ;;
      drop) condor_rm -constraint "$(among "$subject")" || trouble=1 ;;
      test) wanted="$wanted $subject" ;;
      wait) waiting=1 ;;
      again) now= ;;
    esac </dev/null >/dev/null
  done <orders
  [ -z "$trouble" ]
}

seen= quiet=0 wanted=
while [ -f plan ]; do
  for condition in $wanted; do
    if sh "./$condition.test" </dev/null >/dev/null 2>&1; then : >"$condition.met"; fi
  done
  now=$(fingerprint)
  if { [ "$now" != "$seen" ] || [ $((quiet % 120)) = 119 ]; } && lock; then
    read -r owner <gate.owner
    [ "$owner" = "$generation" ] || { unlock; exit 0; }
    [ "$now" = "$seen" ] || quiet=0
    if pass; then
      seen=$now
      [ -n "$waiting" ] || { unlock; exit 0; }
    else
      sleep 5 9>&-
    fi
    unlock
  fi
  quiet=$((quiet + 1))
  if [ $quiet -lt 60 ]; then sleep $((1 + $(wc -l <watched) / 500)); else sleep 5; fi
done
