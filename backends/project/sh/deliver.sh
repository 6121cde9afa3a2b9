# shellcheck shell=sh disable=SC2154,SC3013
# Inputs: from, the persistent project folder; to, a frozen copy; aside, for what is in the way.

# show_in_copy NAME: link a file into the copy, unless that has the same or a newer one.
show_in_copy() {
  if [ "$to/$1" -ef "$from/$1" ] || [ "$to/$1" -nt "$from/$1" ] || [ -d "$to/$1" ]; then return; fi
  if [ -e "$to/$1" ] || [ -L "$to/$1" ]; then
    ! cmp -s "$to/$1" "$from/$1" || return 0
    mkdir -p "$(dirname "$aside/$1")" && mv "$to/$1" "$aside/$1" || return
  fi
  mkdir -p "$(dirname "$to/$1")" && { ln -s "$from/$1" "$to/$1" || [ -L "$to/$1" ]; }
}
