# shellcheck shell=sh
# The gate: a scheduler-universe job that lets a batch's jobs start when their turn has come.
# It keeps no state, so it can be killed and started again at any moment. It asks the schedd
# when a file has changed and every ten minutes, and leaves when no job is left behind it.
# Inputs: its generation and its batch's key. It runs in the batch's folder, and reads `graph`.
generation=$1 batch=$2
umask 077
export LC_ALL=C
PATH=${PATH:+$PATH:}$(/bin/cat gate.path)
export PATH
# shellcheck source=/dev/null
. ./common.sh
ours="JobtermBatch =?= \"$batch\""
waiting_ones="$ours && (JobStatus == 1 || JobStatus == 5)"

fingerprint() {
  { ls -ln gate.owner unwanted ./*.met; cat gate.owner; tr '\n' '\0' <watched | xargs -0 ls -ln; } \
    2>/dev/null | cksum
}

pass() { # settled?
  condor_q -constraint "$ours" -af:j JobStatus JobtermOpen >queue </dev/null || return 1
  : >>unwanted
  awk -v settled="$1" -f gate.awk queue unwanted graph >orders && mv -f reasons.new reasons || return 1
  wanted='' waiting='' trouble=''
  while read -r order subject; do
    case $order in
      open) condor_qedit -constraint "$ours && ($subject)" JobtermOpen true || trouble=1
        condor_reschedule ;;
      close) condor_qedit -constraint "$waiting_ones && ($subject)" JobtermOpen false || trouble=1 ;;
      drop) condor_rm -reason "jobterm: a job that it needs did not succeed" \
        -constraint "$waiting_ones && ($subject)" || trouble=1 ;;
      remove) condor_rm -constraint "$ours && ($subject)" || trouble=1 ;;
      test) wanted="$wanted $subject" ;;
      wait) waiting=1 ;;
      again) now=again ;;
    esac </dev/null >/dev/null
  done <orders
  [ -z "$trouble" ]
}

seen='' quiet=0 wanted=''
while [ -f graph ]; do
  for condition in $wanted; do
    if sh "./$condition.test" </dev/null >/dev/null 2>&1; then : >"$condition.met"; fi
  done
  now=$(fingerprint)
  [ "$now" = "$seen" ] || quiet=0
  # The queue can lag behind the event log, so a change is followed by a second look.
  if [ $quiet = 0 ] || [ $((quiet % 120)) = 4 ]; then
    if lock; then
      read -r owner <gate.owner
      [ "$owner" = "$generation" ] || { unlock; exit 0; }
      if pass $((quiet > 4)); then
        seen=$now
        [ -n "$waiting" ] || { unlock; exit 0; }
      else
        seen=
      fi
      unlock
    fi
    [ -n "$seen" ] || sleep 5
  fi
  quiet=$((quiet + 1))
  if [ $quiet -lt 60 ]; then sleep $((1 + $(wc -l <graph) / 500)); else sleep 5; fi
done
