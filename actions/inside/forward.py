"""Opening a job's server, such as Jupyter, on this machine's loopback."""

import re
import socket
import subprocess
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path
from shlex import join
from tempfile import TemporaryFile

from jobterm.actions.apply import catch_up_with
from jobterm.actions.inside.shell import command_on_node
from jobterm.actions.lookup import job_of
from jobterm.actions.view.job_view import JobView
from jobterm.actions.view.logs import located, read, usual_log
from jobterm.actions.wait import watch
from jobterm.backends.entering import scripts, tunnel
from jobterm.backends.transport.wire import end_group
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.job import ACTIVE, Job
from jobterm.core.rows import Row
from jobterm.core.spans import Span
from jobterm.core.text import plain, short_line
from jobterm.runner.context import Context

_URL = r"(https?)://(?:[\w.-]+|\[[\w:]+\]):([0-9]{2,5})(/[^\s'\"<>)]*)?"
_LOOKED_AT = 1 << 18


class Forward:
    """Relays a local port to one on a job's node, by default the one in its log, until `close`."""

    def __init__(self, context: Context, row: Row, port: int | None = None) -> None:
        self._context, self._row = context, row
        job = job_of(context, row)
        announced = _announced(context, row, job) if row.state == "running" else {}
        self.port = port or next(reversed(announced), 0)
        if row.state == "running" and not self.port:
            raise BadInput(f"its log names no server yet: try `jobterm forward {row.ref} PORT`")
        ends = self._start(job)
        self._listener = _listen(self.port)
        scheme, path = announced.get(self.port, ("http", "/"))
        self.url = f"{scheme}://127.0.0.1:{self._listener.getsockname()[1]}{path}"
        self._closed = threading.Event()
        threading.Thread(target=self._accept, args=(ends,), daemon=True).start()
        threading.Thread(target=ends.run, daemon=True).start()

    def _start(self, job: Job) -> tunnel.Tunnel:
        words = ["python3", "-Ic", Path(tunnel.__file__).read_text(), str(self.port)]
        script = scripts.beside(job, f"exec {join(words)}")
        argv, pipe = command_on_node(self._context, job, script, terminal=False), subprocess.PIPE
        with TemporaryFile() as errors:
            far = subprocess.Popen(
                argv, stdin=pipe, stdout=pipe, stderr=errors, start_new_session=True
            )
            assert far.stdin
            assert far.stdout
            said = next((s for s in far.stdout if s in (tunnel.LISTENING, tunnel.SILENT)), None)
            if said is None:
                far.wait()
                errors.seek(0)
                why = short_line(errors.read().decode(errors="replace").strip())
                why = why.removeprefix("jobterm: ")
                raise ActionFailed(f"Cannot reach the node of job {job.ref}: {why}")
        self._far, self._to_far, self.is_listening = far, far.stdin, said == tunnel.LISTENING
        return tunnel.Tunnel(far.stdout, far.stdin)

    def _accept(self, ends: tunnel.Tunnel) -> None:
        with suppress(OSError):
            for number in count():
                ends.offer(number, self._listener.accept()[0])

    def stay(self) -> str:
        """Wait until the job ends or this is closed, and say which. Raises if the link drops."""
        view = JobView(self._context)
        view.pin([] if self._row.id else [self._row])
        try:
            for [row] in watch(view, view.latest([self._row])):
                if self._closed.is_set():
                    return f"Closed the way to {row.ref} {row.label}."
                if row.state not in ACTIVE or self._far.poll() is not None:
                    break
        finally:
            self.close()
        catch_up_with(self._context, [row])
        [row] = view.latest([row])
        if self._far.returncode == 255 and row.state in ACTIVE and not row.stopping:
            raise ActionFailed(f"The link to job {self._row.ref} dropped: forward it again.")
        return f"Job {self._row.ref} has ended."

    def close(self) -> None:
        self._closed.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # which wakes `accept`
        self._listener.close()
        with suppress(OSError, subprocess.TimeoutExpired):
            self._to_far.close()
            self._far.wait(5)
        end_group(self._far)


def _announced(context: Context, row: Row, job: Job) -> dict[int, tuple[str, str]]:
    """Find the scheme and path, by port, of the URLs in a job's output. A token is part of one."""
    found: dict[int, tuple[str, str]] = {}
    for path in filter(None, (located(context, usual_log(row)).path, job.attempt.stderr)):
        chunk = read(context, row.site, Span(path, 0, _LOOKED_AT))
        text = plain(chunk.data.decode(errors="replace"), " ") if chunk else ""
        for scheme, port, rest in re.findall(_URL, text):
            if "?" not in found.get(int(port), ("", ""))[1]:
                found[int(port)] = scheme, rest.rstrip(".,") or "/"
    return found


def _listen(port: int) -> socket.socket:
    """Listen on the loopback, at the server's own port if that is free here."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError:
        return socket.create_server(("127.0.0.1", 0))
