#!/bin/sh
# Stands in for docker and podman: it records each call, and runs a "container" that outlives it.
calls=${0%/*}/calls
printf '%s\n' "${0##*/}" "$@" "" | tr '\n' '\037' >>"$calls"; echo >>"$calls"
case $1 in
  --version) echo "${ENGINE_VERSION:-Docker version 28}" ;;
  info) [ -z "$ENGINE_DOWN" ] && echo "[name=seccomp $ENGINE_SECURITY]" ;;
  rm) [ ! -f "$calls.$3" ] || kill -s KILL -- "-$(cat "$calls.$3")" ;;
  run)
    until case $1 in image-*) ;; *) false ;; esac; do
      [ "$1" != --name ] || name=$2
      shift
    done
    [ "$1" != image-missing ] || { echo "pull access denied" >&2; exit 125; }
    shift
    JOBTERM__TOKEN= setsid sh "$@" &
    echo $! >"$calls.$name"
    wait $! ;;
esac
