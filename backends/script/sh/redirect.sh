# shellcheck shell=sh
# Leading a job to its frozen code. Inputs: JOBTERM__PROJECT, the project's path at the launch, and
# JOBTERM__COPY, its frozen copy. The job's variables are already set, so these all begin with `_`.

# find_frozen PATH: sets `_frozen` to the same path in the copy if that is there, or else to PATH.
find_frozen() {
  _frozen=$1 _above=$1
  case $1 in /*) ;; *) return 0 ;; esac
  # shellcheck disable=SC3013 # -ef sees through symlinks, and every sh has it
  until [ "$_above" = "$JOBTERM__PROJECT" ] || [ "$_above" -ef "$JOBTERM__PROJECT" ]; do
    _above=${_above%/*}
    [ -n "$_above" ] || return 0
  done
  _twin=$JOBTERM__COPY${1#"$_above"}
  # An environment that was copied along still belongs where it was made.
  [ ! -e "$_twin" ] || [ -e "${_twin%/bin*}/pyvenv.cfg" ] || _frozen=$_twin
}

# with_frozen LIST: sets `_list`. The project's own folders stay, for the files that it ignores.
with_frozen() {
  _list='' _rest=$1:
  while [ -n "$_rest" ]; do
    _entry=${_rest%%:*} _rest=${_rest#*:}
    find_frozen "$_entry"
    case $_list: in *":$_frozen:"*) ;; *) [ "$_frozen" = "$_entry" ] || _list=$_list:$_frozen ;; esac
    _list=$_list:$_entry
  done
  _list=${_list#:}
}

redirect_search_paths() {
  for _variable in PATH PYTHONPATH PERL5LIB RUBYLIB NODE_PATH JULIA_LOAD_PATH LD_LIBRARY_PATH; do
    eval "_value=\${$_variable-}"
    # Where the project itself is not, as on most remotes, only its name can lead to it.
    # shellcheck disable=SC2154 # the eval sets it
    case $_value in
      "") continue ;;
      *"$JOBTERM__PROJECT"*) ;;
      *) [ -e "$JOBTERM__PROJECT" ] || continue ;;
    esac
    with_frozen "$_value"
    [ "$_list" = "$_value" ] || eval "$_variable=\$_list"
  done
}
