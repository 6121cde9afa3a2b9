# keep_result FOLDER OWN LASTING. In a frozen copy OWN is a link to LASTING, and a program that
# saves by rename replaces the link. Fails if the copy did, since half must not pass for a result.
keep_result() (
  lasting=${3%/}
  part=$lasting.part-$jobterm_token
  cd "$1" && [ -e "$2" ] && [ ! -d "$lasting" ] || exit 0
  [ ! -e "$lasting" ] || [ "$2" -nt "$lasting" ] || exit 0
  cp -pRH -- "$2" "$part" && { [ -d "$lasting" ] || mv -f "$part" "$lasting"; }
  copied=$?
  rm -rf "$part"
  exit $copied
) 2>/dev/null
