# A container outlives a killed client and runs on under a stopped one. This follows the client.
client=$1 engine=$2 name=$3 scratch=$4 status=$5
trap '' TERM HUP INT USR2
trap : USR1
echo "guard=$$" >>"$status"
case $engine in docker | podman) ;; *) engine=: ;; esac
paused=
while kill -0 $client; do
  read -r stat </proc/$client/stat || stat=$(ps -o stat= -p $client) # macOS has no /proc
  case ${stat##*) } in
    Z*) break ;;
    T*) [ -n "$paused" ] || $engine pause "$name"; paused=1 ;;
    *) [ -z "$paused" ] || $engine unpause "$name"; paused= ;;
  esac
  sleep 1 & wait $!
done
[ -z "$paused" ] || $engine unpause "$name"
$engine rm --force "$name"
[ ! -d "$scratch" ] || { chmod -R u+w "$scratch"; rm -rf "$scratch"; }
echo removed=1 >>"$status"
