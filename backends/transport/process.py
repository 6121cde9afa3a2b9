"""Running one child process to its end, with a time limit."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Sequence

from jobterm.backends.transport.base import Result


def communicate(argv: Sequence[str], request: bytes, timeout: float) -> Result:
    """Raises TimeoutError. The child has no terminal, so it cannot prompt on ours."""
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
