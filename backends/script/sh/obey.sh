# A rank under a scheduler follows its batch script's orders: see conduct.sh.
obey() {
  obeyed=0
  while kill -0 $$; do
    count=0
    while read -r order; do
      count=$((count + 1))
      [ $count -gt $obeyed ] || continue
      obeyed=$count
      [ "$order" != stop ] || return 0
      kill -s "$order" $$
    done <"$jobterm_attempt/orders"
    sleep 1 & wait $!
  done
}
