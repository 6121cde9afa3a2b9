# shellcheck shell=sh disable=SC2154
# Finding and building a project's Python environment. Inputs: envs, the folder for all of them, and
# owner, a word for the state folder that uses them.

# requirements_in FILE DEPTH: prints it, with the files that it includes, and the sums of its local packages.
requirements_in() (
  cat "$1"
  [ "$2" -lt 5 ] && cd "$(dirname "$1")" || exit 0
  ! grep -Eq '^[ -]*(-e +)?\.' "${1##*/}" || cat pyproject.toml setup.py setup.cfg
  grep -oE '[^ #=@]+\.(whl|tar\.gz)' "${1##*/}" | sed 's|^file:/*/|/|' |
    while read -r package; do [ ! -f "$package" ] || cksum <"$package"; done
  sed -nE 's/^[ -]*(-r|-c|--requirement|--constraint)[ =]+([^ #]+).*/\2/p' "${1##*/}" |
    while read -r other; do requirements_in "$other" $(($2 + 1)); done
)

digest() { { sha256sum || shasum -a 256 || cksum; } | tr -cd '0-9a-f' | cut -c1-24; }

# look_up FILE...: prints the first that is there, its key, and the environment built from it, if any.
look_up() {
  for file do
    [ -f "$file" ] || continue
    key=$({ echo "$owner ${file##*.} $(uname -sm)"; requirements_in "$file" 0; } 2>/dev/null | digest 2>/dev/null)
    printf '%s\0%s\0' "$file" "$key"
    for mark in "$envs"/*/".built-$key"; do
      [ ! -x "${mark%/*}/bin/python" ] || { printf %s "${mark%/*}"; break; }
    done
    return 0
  done
}

has() { command -v "$1" >/dev/null; }

from_uv_lock() {
  uv=uv
  if ! has uv; then
    python3 -m venv "$env.uv" || return
    "$env.uv/bin/python" -m pip install --quiet uv ||
      { echo "uv is not on the login PATH, and could not be fetched: put it there"; return 1; }
    uv=$env.uv/bin/uv
  fi
  UV_PROJECT_ENVIRONMENT=$env "$uv" sync --frozen --no-install-workspace
}

from_conda_file() {
  for conda in micromamba mamba "${CONDA_EXE:-conda}" ''; do has "$conda" && break; done
  if [ -z "$conda" ]; then
    echo "conda, mamba and micromamba are not on the PATH: install one, or name another file"
    return 1
  fi
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$conda" env create --quiet --prefix "$env" --file "$1"
}

from_requirements() {
  if has uv; then
    uv venv --quiet "$env" && uv pip install --python "$env/bin/python" --requirement "$1"
  elif grep -q '^ *[^ #]' "$1"; then
    python3 -m venv "$env" &&
      "$env/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$1"
  else
    python3 -m venv --without-pip "$env"
  fi
}

# build FILE KEY ENV: only a whole environment gets its mark, so a build that is cut is never used.
build() {
  env=$3
  unset VIRTUAL_ENV PYTHONPATH
  mkdir -p "$envs" && cd "$(dirname "$1")" || return
  case $1 in
    *.lock) from_uv_lock ;;
    *.yml | *.yaml) from_conda_file "${1##*/}" ;;
    *) from_requirements "${1##*/}" ;;
  esac && : >"$env/.built-$2"
  code=$?
  rm -rf "$env.uv"
  [ $code = 0 ] || rm -rf "$env"
  return $code
}
