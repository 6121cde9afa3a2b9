# shellcheck shell=sh
# The command of an interactive job. It waits two minutes for `holding` in enter.sh to take the
# door, and then reads from it until that ends, however it does. Input: $JOBTERM_RUN_DIR.
door=$JOBTERM_RUN_DIR/door
rm -f "$door" && mkfifo "$door" || exit
# shellcheck disable=SC2094
exec 3<>"$door" 4<"$door"
echo "This job holds a place for a terminal, where its output is."
for _ in $(seq 1200); do
  [ -p "$door" ] || break
  sleep 0.1
done
rm -f "$door"
exec 3>&-
read -r code <&4 && exit "$code"
echo "RuntimeError: its terminal is gone"
exit 1
