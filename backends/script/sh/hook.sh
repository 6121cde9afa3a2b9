# shellcheck shell=sh
# Getting jobterm's hook into a job's Pythons. The job's variables are already set, so these all
# begin with `_`.

put_hook_first() {
  case ${PYTHONPATH-}: in
    "$JOBTERM__PYTHON":*) ;;
    *) PYTHONPATH=$JOBTERM__PYTHON${PYTHONPATH:+:$PYTHONPATH} ;;
  esac
  export PYTHONPATH
}

# install_hook FOLDER...: keeps what `print_hook` prints in the first folder that takes it.
install_hook() {
  for JOBTERM__PYTHON do
    export JOBTERM__PYTHON
    _hook=$JOBTERM__PYTHON/sitecustomize.py
    [ -s "$_hook" ] || (
      umask 077
      _part=$_hook.${JOBTERM__TOKEN-}.$$
      mkdir -p "$JOBTERM__PYTHON" && print_hook >"$_part" && mv -f "$_part" "$_hook"
    ) 2>/dev/null || continue
    return 0
  done
  [ -z "${JOBTERM__COPY-}" ] ||
    echo "jobterm: cannot write $_hook, so Python may import code that is not frozen" >&2
}
