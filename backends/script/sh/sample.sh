# shellcheck shell=sh
# What a job uses. Input: `job_processes` of processes.sh.

# sample TOKEN SCRIPT COMMAND DEVICES prints the time, the CPU seconds so far, the memory and its
# known peak in MiB, and with DEVICES, their mean use in percent and their memory.
sample() {
  pids=$(job_processes "$1" "$2" "$3")
  [ -n "$pids" ] || return 0
  {
    # shellcheck disable=SC2046,SC2086
    cat $(printf '/proc/%s/stat ' $pids) $(printf '/proc/%s/status ' $pids)
    [ -z "$4" ] || timeout 10 nvidia-smi --query-gpu=index,uuid,utilization.gpu,memory.used \
      --format=csv,noheader,nounits | sed 's/^/gpu /; s/,//g'
  } 2>/dev/null | awk -v now="$(date +%s)" -v devices="$4" '
    BEGIN { count = split(devices, device, ",") }
    $1 == "VmRSS:" { memory += $2 }
    $1 == "VmHWM:" && $2 > peak { peak = $2 }
    $1 == "gpu" && $4 ~ /^[0-9]+$/ {
      for (n = 1; n <= count; n++)
        if (device[n] == $2 || index($3, device[n]) == 1) { cards++; busy += $4; held += $5 }
    }
    /^[0-9]+ \(/ && sub(/.*\) /, "") { ticks += $12 + $13 + $14 + $15 }
    END {
      if (!memory) exit
      printf "%d %.2f %.0f %.0f", now, ticks / 100, memory / 1024, (peak > memory ? peak : memory) / 1024
      if (cards) printf " %.0f %d", busy / cards, held
      print ""
    }'
}
