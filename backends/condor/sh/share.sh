# shellcheck shell=bash
# Starts a packed sweep's worker on a machine that shares no files with the submit machine.
# Inputs: worker.sh's, less the folder. It lies in the worker's run folder, as transfer.sh has
# unpacked that, with worker.sh, the points' scripts and their list, and `settings`.
here=${0%/*}
tree=${here%/*}
folder=$tree/pack
runs='' stand_in=''
# shellcheck source=/dev/null
. "$here/settings"
runs=$tree/../jobterm-back/$runs
mkdir -p "$folder"/{claims,jobs,packs} "$runs" && cp "$here/list" "$folder/packs/$1" || exit 1
result_folders | while IFS= read -r path; do mkdir -p "$tree/source/$path"; done
[ ! -f "$here/earlier.tar" ] || tar -xf "$here/earlier.tar" -C "$runs" || exit 1
cp -R "$here/jobs" "$folder" &&
  find "$folder/jobs" -type f -exec sed -i "s|$stand_in|$tree|g" {} + || exit 1

trap : TERM
bash "$here/worker.sh" "$folder" "$@"
code=$?
find "$runs" ! -type d ! -type f -exec rm -f {} + # HTCondor would hold the job for these
exit $code
