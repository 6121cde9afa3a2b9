"""One attempt on this machine: its script, its status file and its processes."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from jobterm.backends.direct import processes
from jobterm.backends.direct.host import boot_id
from jobterm.backends.direct.processes import Scan
from jobterm.backends.script.status import (
    ALREADY_CLAIMED,
    SWEPT,
    number,
    outcome,
    parse_status,
    sighting,
    still_running,
)
from jobterm.core import clock
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.resolve import attempt_dir
from jobterm.core.store import disk

if TYPE_CHECKING:
    from subprocess import Popen

_TIME_TO_APPEAR = 5.0


def script_path(job: Job) -> str:
    return f"{job.run_dir}/run-{job.attempt.number}.sh"


def _status_path(job: Job) -> str:
    return f"{attempt_dir(job)}/status"


def claim(job: Job) -> bool:
    """Take the attempt, so that a script that is still on its way does not run."""
    try:
        os.close(disk.open_private(_status_path(job), os.O_WRONLY | os.O_EXCL))
    except FileExistsError:
        return False
    except OSError:
        pass
    return True


class Execution:
    def __init__(self, job: Job, grace: float) -> None:
        self.job = job
        self.child: Popen[bytes] | None = None  # only in the runner that started it
        self.grace = grace
        self._status_path = _status_path(job)
        self._status: dict[str, str] = {}
        self._first_seen = clock.monotonic()
        self._stopping_since: float | None = None
        self._signalled = False
        self._outlived_script = self._group_ended = False
        self._missed_with: dict[str, str] | None = None  # its status, when last found gone

    def _read_status(self) -> None:
        with suppress(OSError):
            status = parse_status(disk.read(self._status_path).decode(errors="replace"))
            # Another attempt's folder can be in the way, and its outcome is not this one's.
            if status.get("token", self.job.attempt.token) == self.job.attempt.token:
                self._status = status

    def note(self, *lines: str) -> None:
        if os.path.exists(self._status_path):  # creating it would claim the attempt
            text = "".join(f"{line}\n" for line in lines)
            with suppress(OSError):
                disk.write(self._status_path, text.encode(), append=True)

    def _pid(self) -> int | None:
        if self.child:
            return self.child.pid
        return number(self._status, "pid") or number(self.job.attempt.handle, "pid")

    def _script(self) -> int | None:
        """The script's pid while it lives."""
        if self.child and self.child.poll() == ALREADY_CLAIMED:
            self._read_status()
            if number(self._status, "pid") != self.child.pid:
                self.child = None  # an earlier runner's copy of the script got there first
        if self.child:
            return self.child.pid if self.child.poll() is None else None
        pid = self._pid()
        return pid if pid and processes.is_script(pid, self.job.attempt.token) else None

    def _descendants(self, script: int | None, scan: Scan) -> list[int]:
        # A pid is not reused while its process group has members.
        if not script and self.child:
            self._group_ended = self._group_ended or processes.group_is_empty(self.child.pid)
            script = None if self._group_ended else self.child.pid
        return scan.descendants(self.job.attempt.token, script)

    def signal(self, name: str, scan: Scan, *, command_only: bool = False) -> bool:
        """Signal the attempt's processes, and tell whether any was running."""
        self._read_status()
        script = self._script()
        targets = [] if command_only else self._descendants(script, scan)
        if script and (name == "CONT" or not targets):
            targets.append(script)
        processes.send(targets, name)
        return bool(targets)

    def stop(self, scan: Scan) -> None:
        """Carry out the saved intent. Call it until the attempt has ended."""
        attempt = self.job.attempt
        self._read_status()
        if self._stopping_since is None:
            self._stopping_since = clock.monotonic()
            if "stop" not in self._status:
                self.note(f"stop={attempt.stop}")
                self._signalled = self.signal(attempt.stop_signal or "TERM", scan)
            processes.send(self._descendants(self._script(), scan), "CONT")
        elif attempt.stop_signal == "KILL" or self._is_overdue():
            self.signal("KILL", scan)

    def _is_overdue(self) -> bool:
        since = self._stopping_since
        return since is not None and clock.monotonic() - since > self.grace

    def living_script(self) -> int | None:
        if not self.child:
            self._read_status()
        return self._script()

    def observe(self, script: int | None, scan: Scan) -> Observation:
        """Report the attempt's state. `queued` means that it never began, and may be started.

        Ask `living_script` first: one that has ended has left its status, and all that is to scan.
        """
        self._read_status()
        running = sighting(self._status)._replace(started=None)
        if script:
            return running._replace(handle={"pid": str(script)})
        ended = self._outcome(scan)
        if left := self._leftovers(ended, scan):
            return self._with_leftovers(running, ended, left)
        return ended or self._vanished(running)

    def _outcome(self, scan: Scan) -> Observation | None:
        status = self._status
        code = self.child.returncode if self.child else None
        if "exit" not in status and code is not None and not self._outlived_script:
            if code < 0 and self._descendants(None, scan):
                self._outlived_script = True  # nothing will record how these end
                return None
            # The script could not write, or was killed along with its command.
            status = {**status, "exit": str(code if code >= 0 else 128 - code)}
            if code == 1 and not self._status and os.path.exists(script_path(self.job)):
                status["problem"] = f"it could not write to {self.job.run_dir}; is the disk full?"
        ended = outcome(self.job, status)
        if ended is None:
            return None
        with suppress(OSError):
            if "stop" not in status and "exit" in self._status:
                ended = ended._replace(ended=os.stat(self._status_path).st_mtime)
        # The status may have been unwritable, or closed while children still ran.
        stopped = self._signalled and self.job.attempt.stop
        if not stopped or ended.state != "done":
            return ended
        if stopped == "timeout" and "exit" in self._status:
            return ended._replace(reason=SWEPT)
        return ended._replace(state="cancelled")

    def _leftovers(self, ended: Observation | None, scan: Scan) -> list[int]:
        """Find what outlasts the script. Only a CPU job that succeeded may leave a daemon."""
        if ended and ended.state == "done" and not self.job.spec.gpu_count:
            pid = self._pid()
            if pid is None or processes.group_is_empty(pid):
                return []
        return self._descendants(None, scan)

    def _with_leftovers(
        self, running: Observation, ended: Observation | None, left: list[int]
    ) -> Observation:
        if ended is None or ended.state == "done":
            what = "its command has ended" if ended else "its script was killed"
            own = processes.marked(left, self.job.attempt.token) or left
            return running._replace(reason=still_running(what, own[0], map(processes.program, own)))
        if self._stopping_since is None:
            self._stopping_since = clock.monotonic()
            processes.send(left, "TERM")
        elif self._is_overdue():
            processes.send(left, "KILL")
        return running

    def _vanished(self, running: Observation) -> Observation:
        boot = self._status.get("boot") or self.job.attempt.handle.get("boot", boot_id())
        if boot != boot_id():
            return Observation("lost", "the machine restarted while it ran", cause="node")
        if self._pid() is None and not os.path.exists(self._status_path):
            return Observation("queued")
        if "pid" not in self._status and clock.monotonic() - self._first_seen < _TIME_TO_APPEAR:
            return running
        # A script that has only just named itself has not been looked for yet.
        if self._missed_with != self._status:
            self._missed_with = self._status
            return running
        return Observation("lost", "its processes are gone, and nothing says how it ended")
