"""How a script, its input and its answer travel over one pair of pipes.

The command is a constant that sh, tcsh and fish read alike, so no script is ever a process
argument. Its stdin carries one line of loader, the script, then the script's own input. Random
marks around the output tell it from login chatter, and a whole answer from a cut one.
"""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Sequence

from jobterm.backends.transport.base import Result

BOOT = 'IFS= read -r _loader && eval "$_loader"'
REMOTE_COMMAND = f"sh -c '{BOOT}'"

# These describe one connection or one shell, so must not be replayed on the next.
_PASSING = (
    "_ PWD OLDPWD SHLVL SHELLOPTS BASHOPTS DISPLAY KRB5CCNAME XDG_SESSION_ID"
    " SSH_AUTH_SOCK SSH_CLIENT SSH_CONNECTION SSH_TTY"
)
# Keeps its input as a script that has this environment and removes itself, and prints its path.
SAVE_SCRIPT = f"""file=$(mktemp /tmp/jobterm.XXXXXXXX) || exit
{{ echo "rm -f $file"; (unset TERM {_PASSING} 2>/dev/null; export -p); cat; }} >$file &&
  echo $file"""


class Exchange:
    """One script's request, and the reading of its answer."""

    def __init__(self, script: str, data: bytes, login_env: bytes | None = b"") -> None:
        """Build the request. `login_env` is `export` lines, or None to ask a login shell."""
        self._mark = mark = "jobterm" + os.urandom(12).hex()
        setup = _login_probe(mark).encode() if login_env is None else _replay(login_env)
        body = b"\n".join(
            [
                setup,
                f"cd 2>/dev/null; printf {mark}-begin; printf {mark}-begin >&2".encode(),
                b"(eval " + _quote(os.fsencode(script)) + b")",
                f"printf '{mark}-end %d.' $?; printf {mark}-end >&2 #{mark}".encode(),
            ]
        )
        self.request = _loader(len(body), mark) + body + data

    def result(self, out: bytes, err: bytes) -> Result | None:
        """Cut the script's own answer out of the output. None unless all of it is there."""
        mark = self._mark.encode()
        own_out, ended, rest = out.partition(mark + b"-begin")[2].rpartition(mark + b"-end ")
        code = re.match(rb"(\d+)\.", rest)
        if not ended or not code:
            return None
        # Some servers merge stderr into stdout.
        own_out = own_out.removeprefix(mark + b"-begin")
        own_err = err.partition(mark + b"-begin")[2].partition(mark + b"-end")[0]
        return Result(int(code[1]), own_out, own_err)

    def login_env(self, out: bytes) -> bytes:
        """Return what the login shell exported; empty if it would not say."""
        parts = out.split(f"{self._mark}-env".encode(), 2)
        return parts[1] if len(parts) == 3 else b""


def _loader(size: int, mark: str) -> bytes:
    # dd takes exactly the script off the pipe, where `head -c` or `sh -s` may read ahead.
    # A script that lacks its closing mark was cut on the way, and none of it may run.
    return (
        f"_body=$(dd bs={size} count=1 iflag=fullblock 2>/dev/null"
        f" || dd bs=1 count={size} 2>/dev/null);"
        f' case $_body in *"#{mark}") eval "$_body";; esac\n'
    ).encode()


def _login_probe(mark: str) -> str:
    # The command goes to stdin because tcsh takes -l only as its sole argument.
    report = f"exec sh -c 'unset {_PASSING} 2>/dev/null; echo {mark}-a; export -p; echo {mark}-z'"
    return f"""\
_env=$(echo "{report}" | "${{SHELL:-sh}}" -l 2>/dev/null)
case $_env in *{mark}-a*{mark}-z*)
  _env=${{_env#*{mark}-a}}; _env=${{_env%{mark}-z*}}
  printf '%s' {mark}-env "$_env" {mark}-env
  command eval "$_env" 2>/dev/null
esac"""


def _replay(login_env: bytes) -> bytes:
    return b"command eval " + _quote(login_env) + b" 2>/dev/null" if login_env else b""


def _quote(text: bytes) -> bytes:
    return b"'" + text.replace(b"'", b"'\\''") + b"'"


def communicate(argv: Sequence[str], request: bytes, timeout: float) -> Result:
    """Run a child to its end, with no terminal to prompt on. Raises TimeoutError."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv, stdin=pipe, stdout=pipe, stderr=pipe, cwd="/", start_new_session=True
    ) as child:
        try:
            out, err = child.communicate(request, timeout)
        except subprocess.TimeoutExpired:
            end_group(child)
            raise TimeoutError from None
        except BaseException:
            end_group(child)
            raise
    return Result(child.returncode, out, err)


def end_group(child: "subprocess.Popen[bytes]") -> None:
    """End a child that leads its own session, and whatever it started there."""
    if child.returncode is None:
        with contextlib.suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
