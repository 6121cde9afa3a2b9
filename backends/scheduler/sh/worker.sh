# shellcheck shell=bash
# A worker of a packed sweep: it runs points until none is left, or its time runs out.
# Inputs: the batch's folder, the pack's name, its slots, the GPUs of each (0 to share them all), the
# seconds during which a point may begin, and the failures after which none does (0 for no limit).
# It needs claims.sh and the scripts' library.
folder=$1 pack=$2 slots=$3 gpus=$4 window=$5 most_failures=$6
failed=$folder/failed/$pack
me=${JOBTERM__TOKEN:?}.${JOBTERM_ATTEMPT:?}
[ -r "$folder/packs/$pack" ] || { echo "jobterm: this node cannot see $folder" >&2; exit 1; }
IFS=, read -ra devices <<<"${CUDA_VISIBLE_DEVICES-}"

has_failed_too_often() {
  set -- "$failed"/*
  [ -e "$1" ] && [ $# -ge "$most_failures" ]
}

run_points() { # SLOT
  if [ "$gpus" -gt 0 ] && [ ${#devices[@]} -ge $((slots * gpus)) ]; then
    CUDA_VISIBLE_DEVICES=$(IFS=,; echo "${devices[*]:$(($1 * gpus)):gpus}")
  fi
  while read -r token attempt <&3; do
    [ "$window" = 0 ] || [ $SECONDS -lt "$window" ] || return 0
    [ "$most_failures" = 0 ] || ! has_failed_too_often || return 0
    if claim "$folder/claims/$token" "$me"; then
      # shellcheck disable=SC1090 # a new bash for each would be a quarter of a brief point's time
      (. "$folder/jobs/$token.sh" "$attempt") 3<&- || [ "$most_failures" = 0 ] ||
        [ -e "$folder/signals/.$token.stopped" ] || { mkdir -p "$failed" && : >"$failed/$token"; }
    fi
  done 3<"$folder/packs/$pack"
}

# A cancel is repeated at each poll, and must not interrupt a save.
obey() { # TOKEN
  read -r verb signal <"$folder/signals/$1" && rm -f "$folder/signals/$1" || return
  if [ "$verb" = signal ]; then
    # shellcheck disable=SC2046
    kill -s "$signal" $(job_processes "$1" | sed 1q)
  elif [[ $signal == KILL || " $stopping " != *" $1 "* ]]; then
    stopping+=" $1"
    : >"$folder/signals/.$1.stopped" # a point that is cancelled or pruned has not failed
    end_processes "$signal" 30 "$1" 0 0 &
  fi
}

follow_orders() {
  stopping=''
  while sleep 1; do
    for order in "$folder"/signals/*; do
      [ -e "$order" ] && is_claimed_by "$folder/claims/${order##*/}" "$me" && obey "${order##*/}"
    done
  done
}

follow_orders >/dev/null 2>&1 &
follower=$! lanes=()
for ((slot = 0; slot < slots; slot++)); do
  (trap - INT QUIT; run_points $slot) &
  lanes+=($!)
done
wait "${lanes[@]}"
kill $follower
