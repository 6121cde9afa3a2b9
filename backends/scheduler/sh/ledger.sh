# shellcheck shell=sh
# What became of each submit call. PART.sent is written before the call. PART.fate is a link that
# only the first to try can make: to the part's id, or to `void`, after which the part must not run.
# Input: $turn, a random word for this submitter, and the dialect's function
#   find_part PART OVERDUE   prints the id of the jobs that are marked with the part's name, or
#                            nothing, or `unknown` if that can never be told. Fails if it cannot ask.
#                            OVERDUE is set when printing nothing would void the part.
: "${turn:?}"

# A dialect may replace these three.
enter_folder() { (umask 077; mkdir -p "$1") && cd "$1" || exit 1; }
describe_folder() { :; } # for `Dialect.annotate`
may_yet_arrive() { # PART
  read -r sent sent_from pid _ <"$1.sent" || sent=0
  age=$(($(date +%s) - sent))
  if [ -s "$1.unclear" ]; then
    read -r answered <"$1.unclear"
    [ $((age + sent - answered)) -lt 15 ]
  elif [ "$sent_from" = "$(uname -n)" ]; then
    [ "$age" -lt 15 ] || { [ "$age" -le 615 ] && kill -0 "$pid" 2>/dev/null; }
  else
    [ "$age" -lt 300 ]
  fi
}

# Records the result of a call that left no answer, if that can be known yet.
settle() { # PART
  overdue=''
  [ -z "${may_void-}" ] || may_yet_arrive "$1" || overdue=void
  found=$(find_part "$1" "$overdue") || return 0
  [ -z "$found$overdue" ] || ln -s "${found:-void}" "$1.fate" 2>/dev/null
}

print_records() { # FOLDER NUMBER
  for record in "$1"/parts/*.sent; do
    [ -e "$record" ] || continue
    part=${record%.sent}
    [ -L "$part.fate" ] || settle "$part"
    result=$(readlink "$part.fate")
    read -r sent_line <"$record"
    section part "$2" "${part##*/}"
    printf '%s\n' "$result" "$sent_line"
    cat "$part" || return 1
    case $result in refused | void) section said "${part##*/}"; cat "$part.said" 2>/dev/null ;; esac
  done
  section folder "$2"
  describe_folder
}

report() { enter_folder "$1"; print_records "$@"; } # FOLDER NUMBER

# The turn is taken before the records are read, and a submitter writes its record before it checks
# the turn. So a submitter that is still running is either seen here, or stops.
take_turn() { # FOLDER NUMBER
  enter_folder "$1"
  (umask 077; mkdir -p parts jobs started out) && echo "$turn" >turn || return 1
  may_void=1
  print_records "$@"
}
