# shellcheck shell=sh
# link_rest LASTING OWN: links into a folder of a frozen copy all that only its lasting twin has.
link_rest() (
  for each in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    own=$2/${each##*/}
    if [ ! -e "$each" ] || [ -L "$own" ]; then continue
    elif [ ! -e "$own" ]; then ln -s "$each" "$own" || exit
    elif [ -d "$own" ] && [ -d "$each" ]; then link_rest "$each" "$own" || exit
    fi
  done
)
