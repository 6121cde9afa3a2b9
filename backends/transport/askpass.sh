#!/bin/sh
# ssh runs this to ask its user something. See askpass.py for the other end of the two FIFOs.
[ -p "$JOBTERM_ASKPASS/question" ] || exit 1
printf '%s\n%s\0' "$SSH_ASKPASS_PROMPT" "$1" >"$JOBTERM_ASKPASS/question"
[ "$SSH_ASKPASS_PROMPT" = none ] && exit 0
IFS= read -r answer <"$JOBTERM_ASKPASS/answer" || exit 1
printf '%s\n' "$answer"
