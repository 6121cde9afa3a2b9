# shellcheck shell=sh
# Runs the ProxyCommand $1 as ssh would, with its stderr in the login's log. See askpass.py.
exec "${SHELL:-/bin/sh}" -c "exec $1" 2>>"${JOBTERM_ASKPASS:?}/said"
