# shellcheck shell=sh disable=SC2154
# A project's large files on a remote. No job ever sees the kept ones: each copy gets its own.
# Inputs: work, where the copy is put together; kept, the folder of the latest large files.

# Where the filesystem can, the two share their blocks until one is written.
clone() { cp -p --reflink=auto "$1" "$2" 2>/dev/null || cp -p "$1" "$2"; }

# reuse NAME PATH SIZE: prints the name if that file must be sent.
reuse() {
  own=$work/apart/$2
  { mkdir -p "${own%/*}" && clone "$kept/$1" "$own" && [ "$(($(wc -c <"$own")))" = "$3" ]; } 2>/dev/null ||
    { rm -f "$own" "$kept/$1" || :; echo "$1"; }
}

keep_only() { # NAME...
  for each in "$kept"/*; do
    case " $* " in *" ${each##*/} "*) ;; *) rm -f "$each" || : ;; esac
  done
}

# place NAME PATH: moves a file into the copy, after keeping it for the next if there is room.
place() {
  [ -e "$kept/$1" ] ||
    { mkdir -p "$kept" && clone "$work/apart/$2" "$work/$1" && mv -f "$work/$1" "$kept/$1"; } ||
    rm -f "$work/$1"
  touch -c "$kept" || :
  mv "$work/apart/$2" "$work/tree/$2"
}
