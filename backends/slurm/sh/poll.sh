# shellcheck shell=sh disable=SC2154
# Reading Slurm's queue and accounting. Inputs: $field, the separator, and what common.sh defines.
# $kept_cluster and $kept_columns are as an earlier poll found them, at the place $kept_at.
exec 3>&1
place="$(uname -n) ${SLURM_CONF-} ${SLURM_CLUSTERS-}"
[ "$place" = "${kept_at-}" ] || kept_cluster='' kept_columns=''

# Without --array, squeue merges a held or edited task into its array's row. So it prints each
# task, and of a row that repeats the last only the id travels. Sets `stepped` if an array's
# waiting tasks have a gap between them.
queue() {
  said=$({ { ask squeue --noheader --all --array --states=all "$@" || echo "squeue failed" >&2; } |
    LC_ALL=C awk -v field="$field" '
      { at = index($0, field); rest = substr($0, at); whole = at && /\036$/ && !inside }
      /^[0-9]+_[0-9]+\037/ {
        split($0, cell, field); split(cell[1], id, "_")
        if (cell[2] == record && id[2] > task + 1) gap = 1
        record = cell[2]; task = id[2]
      }
      END { if (gap) print "tasks in steps" | "cat >&2" }
      whole && rest == last { print substr($0, 1, at - 1) "\036"; next }
      { print; last = whole ? rest : ""; inside = !/\036$/ }' >&3 || echo "squeue failed"; } 2>&1)
  case $said in
    *"Invalid job id"*) ;;
    *"squeue failed"*) echo "$said" >&2; exit 1 ;;
    *"tasks in steps"*) stepped=1 ;;
  esac
}

# With --array, squeue omits the last of the waiting tasks `0-100:10`. Without it, the ids are whole.
folded_ids() {
  [ -z "${stepped-}" ] || ask squeue --noheader --all --states=all "$@" --Format=JobArrayID: || exit 1
}

# Leaves in $accounting whether it answered: `yes`, `none` (the site has none) or `down`.
accounts() {
  [ "$accounting" = yes ] || return 0
  said=$(ask sacct --noheader --parsable --duplicates --delimiter="$field" --format="$columns" "$@" 2>&1 >&3) &&
    # It can exit 0 without the database, and print `error:` for no more than an obsolete setting.
    case $said in *rror*onnect* | *rror*database* | *rror*[Ss]lurmdb* | *rror*DBD* | *rror*ersist*)
      false ;;
    esac && return
  case $said in *"is disabled"*) accounting=none ;; *) accounting=down ;; esac
}

# Older versions lack some fields, and refuse them. An empty one takes their place.
choose_columns() {
  accounting=yes columns=$kept_columns
  [ -z "$columns" ] || return 0
  command -v sacct >/dev/null || { accounting=none; return; }
  known=" $(sacct --helpformat 2>/dev/null | tr '\n' ' ') "
  for name do
    case $name in StdOut | StdErr | SubmitLine)
      case $known in *" $name "*) ;; *) name=BlockID ;; esac
    esac
    columns=$columns${columns:+,}$name
  done
}

facts() {
  if [ -n "$kept_cluster" ]; then echo "ClusterName=$kept_cluster"; else settings; echo "place=$place"; fi
  echo "columns=$columns"
  echo "user=$(id -un)"; echo "now=$(date +%s)"; echo "accounting=$accounting"
}
