# keep_result FOLDER OWN LASTING. In a frozen copy OWN is a link to LASTING, and a program that
# saves by rename replaces the link. Half a copy must not pass for a result.
keep_result() (
  cd "$1" && [ -e "$2" ] || exit
  lasting=${3%/}
  part=$lasting.part-$jobterm_token
  cp -pRH -- "$2" "$part" && [ ! -e "$lasting" ] && mv "$part" "$lasting" || rm -rf "$part"
) 2>/dev/null
