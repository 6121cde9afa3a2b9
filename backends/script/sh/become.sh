# `exec`, for a command that `&` has left deaf to INT and QUIT. Plain sh and the bash of macOS cannot
# undo that with `trap`, so perl does. The last shell is there to report a missing program.
become() {
  case $BASH_VERSION in "" | 3.*)
    ! command -v perl >/dev/null || PERL_BADLANG=0 exec perl -e \
      'delete $ENV{PERL_BADLANG}; $SIG{INT} = $SIG{QUIT} = "DEFAULT"; exec @ARGV' \
      "${BASH:-sh}" -c 'exec "$@"' jobterm "$@" ;;
  esac
  exec "$@"
}
