# shellcheck shell=sh
# Entering a job's Python environment. Its variables are already set, so these all begin with `_`.

# use_python_env ENV FOLDER...: the project's own modules come from those folders, not from ENV.
use_python_env() {
  [ -x "$1/bin/python" ] || {
    echo "jobterm: its Python environment $1 is gone, or this node cannot see it: launch it again"
    exit 1
  }
  export PATH="$1/bin:$PATH"
  unset PYTHONHOME VIRTUAL_ENV
  if [ -d "$1/conda-meta" ]; then
    export CONDA_PREFIX="$1"
    for _hook in "$1"/etc/conda/activate.d/*.sh; do
      # shellcheck disable=SC1090 # the packages' own
      [ ! -f "$_hook" ] || . "$_hook"
    done
  else
    export VIRTUAL_ENV="$1"
  fi
  shift
  for _top do
    [ ! -d "$_top/src" ] || PYTHONPATH=$_top/src${PYTHONPATH:+:$PYTHONPATH}
    export PYTHONPATH="$_top${PYTHONPATH:+:$PYTHONPATH}"
  done
}
