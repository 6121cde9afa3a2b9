# shellcheck shell=sh disable=SC2154
# A batch's record, and who steers it. `adopted-N` is a link to the name of the Nth machine to adopt
# the batch, and `record-N` is what that machine has written. `live` is there while a job is.
# Input: the function `section`, of session.sh.

# Reads lines of a file's path, a tab and a line for that file. One begins by ending any cut line.
append_lines() {
  awk -F '\t' '{ printf "\n%s\n", $2 >>$1; if (close($1)) exit 1 }'
}

make_folder() { [ -d "$1" ] || mkdir -p "$1" || exit 1; }

# Lets a machine whose config names another root find this one.
advertise() { # ROOT LINK
  [ "$1" = "${2%/roots/*}" ] || [ -L "$2" ] || { mkdir -p "${2%/*}" && ln -s "$1" "$2"; } 2>/dev/null
}

count_adoptions() { # FOLDER
  count=0
  while [ -L "$1/adopted-$((count + 1))" ]; do count=$((count + 1)); done
}

# If the batch was adopted, prints by whom, and what they wrote after the bytes that were read.
print_adopter() { # FOLDER NUMBER OWN_ADOPTIONS READ_ADOPTIONS READ_BYTES
  count_adoptions "$1"
  [ "$count" -gt "$3" ] || return 0
  [ "$count" = "$4" ] && skipped=$5 || skipped=0
  section "$2" "$count" "$skipped" "$(readlink "$1/adopted-$count")"
  tail -c "+$((skipped + 1))" "$1/record-$count" 2>/dev/null
}

print_record() { # FOLDER
  count_adoptions "$1"
  section "$count" "$1"
  number=0
  while [ "$number" -le "$count" ]; do
    cat "$1/record-$number" 2>/dev/null
    number=$((number + 1))
  done
}

# Prints the records that hold a word of $words, one on each line; without any, the live ones.
print_matching() { # ROOT...
  for root do shift; set -- "$@" "$root/batches/"; done
  if [ -n "$words" ]; then
    find "$@" -maxdepth 2 -name 'record-*' -exec grep -lF -e "$words" {} +
  else
    find "$@" -maxdepth 2 -name live
  fi 2>/dev/null | sed 's|/[^/]*$||' | sort -u | while IFS= read -r folder; do
    print_record "$folder"
  done
}

# The link is made before the record is read, and a submitter adds to the record before it looks
# for the link. So each attempt that the last machine may yet submit is in what is printed.
take_over() { # FOLDER NAME
  count_adoptions "$1"
  ln -s "$2" "$1/adopted-$((count + 1))" || exit 1
  print_record "$1"
}
