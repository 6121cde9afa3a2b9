#!/bin/sh
# Stands in for docker and podman: it records each call, and runs a "container" that outlives it.
_calls=${0%/*}/calls
printf '%s\n' "${0##*/}" "$@" "" | tr '\n' '\037' >>"$_calls"; echo >>"$_calls"
case $1 in
  --version) echo "${ENGINE_VERSION:-Docker version 28}" ;;
  image) [ "$3" != absent/image-a ] ;;
  info) [ -z "$ENGINE_DOWN" ] && echo "${ENGINE_RUNTIME:-[name=seccomp $ENGINE_SECURITY]}" ;;
  rm) [ ! -f "$_calls.$3" ] || kill -s KILL -- "-$(cat "$_calls.$3")" ;;
  run)
    until case $1 in image-* | docker.io/*) ;; *) false ;; esac; do
      [ "$1" != --name ] || _name=$2
      shift
    done
    [ "$1" != image-missing ] || { echo "pull access denied" >&2; exit 125; }
    shift
    JOBTERM__TOKEN= setsid sh "$@" &
    echo $! >"$_calls.$_name"
    wait $! ;;
esac
