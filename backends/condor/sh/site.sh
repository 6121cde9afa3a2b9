section path; [ "${SHELL##*/}" = bash ] || echo "$PATH"
section lock
if [ -n "$wants_lock" ]; then
  $patience condor_config_val -negotiator CONCURRENCY_LIMIT_DEFAULT ||
    condor_config_val CONCURRENCY_LIMIT_DEFAULT
fi 2>/dev/null </dev/null
section files
if [ -n "$wants_files" ]; then
  domain=$(condor_config_val FILESYSTEM_DOMAIN)
  sharing=$($patience condor_status -limit 1 -af Name \
    -constraint "FileSystemDomain == \"$domain\"") && [ -z "$sharing" ] && echo apart
fi 2>/dev/null </dev/null
