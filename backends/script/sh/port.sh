# The ports in use, in hexadecimal. macOS has no /proc.
used_ports() {
  if [ -r /proc/net/tcp ]; then awk '{ sub(/.*:/, "", $2); print $2 }' /proc/net/tcp /proc/net/tcp6
  else netstat -an | awk '/^tcp/ { sub(/.*[.:]/, "", $4); printf "%04X\n", $4 }'; fi
} 2>/dev/null

# Leaves in JOBTERM_MASTER_PORT a port that nothing here listens on and no other job has reserved.
# The range lies below the ports that the kernel hands to outgoing connections.
reserve_port() {
  jobterm_busy=$(used_ports)
  jobterm_tries=0
  while [ $jobterm_tries -lt 500 ]; do
    JOBTERM_MASTER_PORT=$((20000 + ($1 + jobterm_tries) % 10000))
    jobterm_tries=$((jobterm_tries + 1))
    case $jobterm_busy in *"$(printf %04X $JOBTERM_MASTER_PORT)"*) continue ;; esac
    if mkdir "/tmp/.jobterm-port-$JOBTERM_MASTER_PORT" 2>/dev/null; then
      jobterm_port=/tmp/.jobterm-port-$JOBTERM_MASTER_PORT
      return 0
    fi
  done
  return 1
}
