# Without these a running job could not be seen, and would be taken for lost. Sets `boot`.
unfit() { echo "$1" >&2; exit 1; }
{ read -r boot </proc/sys/kernel/random/boot_id; } 2>/dev/null || unfit "a plain host must run Linux"
echo x | grep -qz x 2>/dev/null || unfit "its grep has no -z: install GNU grep there"

# unwritable FOLDER: prints why no file can be written there, if none can. It tries, since neither
# a quota nor a filesystem that has turned read-only shows in `df`.
unwritable() (
  folder=$1
  until [ -d "$folder" ]; do folder=$(dirname "$folder"); done
  export LC_ALL=C
  if said=$(mktemp "$folder/.jobterm-trial-XXXXXX" 2>&1); then
    trap 'rm -f "$trial"' EXIT
    trial=$said
    said=$(dd if=/dev/zero of="$trial" bs=65536 count=1 2>&1) && exit
  fi
  echo "$1 cannot be written ($(echo "$said" | sed 's/.*: //;q'))"
)
