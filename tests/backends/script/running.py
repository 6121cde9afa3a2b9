"""Running the generated script for real, with one shell and its tools alone on PATH."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil

from jobterm.backends.direct.processes import descendants
from jobterm.backends.script.build import run_script
from jobterm.backends.script.options import ScriptOptions
from jobterm.backends.script.status import outcome, parse_status
from jobterm.core.job import Attempt, Job, Place
from jobterm.core.resolve import attempt_dir, log_path
from jobterm.core.spec import Spec
from jobterm.core.transitions import new_token
from tests.harness import until

SHELLS = ("bash", "dash", "busybox")
_TOOLS = """awk cat chmod cksum cp cut date env false find grep id ln ls mkdir mv paste printenv
printf readlink rm rmdir sed seq setsid sleep sort stat touch tr true uname
wc""".split()  # noqa: SIM905


def toolbox(folder: Path, shell: str) -> Path:
    folder.mkdir(parents=True)
    program = shutil.which(shell)
    assert program, f"{shell} is not installed; tests/testbed/apptainer installs busybox"
    for tool in _TOOLS:
        borrowed = shell == "busybox" and tool not in ("cksum", "printenv")
        (folder / tool).symlink_to(program if borrowed else shutil.which(tool))
    (folder / "sh").symlink_to(program)
    if shell == "bash":
        (folder / "bash").symlink_to(program)
    return folder


class Bench:
    """Makes jobs in a folder with an awkward name, and ends whatever they leave."""

    def __init__(self, folder: Path, tools: Path):
        self.work = folder / 'my $work\'s, "dir"'
        self.work.mkdir()
        self.folder, self.tools, self.runs = folder, tools, []
        self.environment = {"PATH": str(tools), "HOME": str(folder), "TMPDIR": str(folder)}

    def job(self, command, params=None, **keys) -> Job:
        token = new_token()
        return Job(
            id=7,
            name="train",
            params=params or {},
            run_dir=str(self.folder / "runs" / f"a run {token}"),
            spec=Spec(command=command if isinstance(command, str) else tuple(command), **keys),
            place=Place(
                base=str(self.work),
                source_dir=str(self.work),
                root=str(self.folder / "state"),
                home=str(self.folder),
            ),
            attempts=(Attempt(token=token),),
        )

    def start(self, job: Job, **options) -> "Run":
        script = self.folder / f"script-{len(self.runs)}.sh"
        script.write_bytes(os.fsencode(run_script(job, ScriptOptions(**options))))
        process = subprocess.Popen(
            [self.tools / "sh", script], env=self.environment, start_new_session=True
        )
        self.runs.append(Run(job, process))
        return self.runs[-1]

    def run(self, command, params=None, **keys) -> "Run":
        return self.start(self.job(command, params, **keys)).finish()

    def close(self):
        for run in self.runs:
            if run.process.poll() is None:
                os.killpg(run.process.pid, signal.SIGKILL)
                run.process.wait()
            for pid in run.leftovers():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


class Run:
    def __init__(self, job: Job, process: subprocess.Popen):
        self.job, self.process = job, process

    def finish(self) -> "Run":
        self.code = self.process.wait(90)
        return self

    def saying(self, text: str) -> "Run":
        until(lambda: text in self.log or self.process.poll() is not None)
        assert text in self.log
        return self

    def leftovers(self) -> list[int]:
        return descendants(self.job.attempt.token, self.process.pid)

    def command_lines(self) -> list[list[str]]:
        found = []
        for pid in self.leftovers():
            with contextlib.suppress(psutil.Error):
                found.append(psutil.Process(pid).cmdline())
        return found

    @property
    def log(self) -> str:
        return _text(log_path(self.job))

    @property
    def status(self) -> dict[str, str]:
        return parse_status(_text(f"{attempt_dir(self.job)}/status"))

    @property
    def outcome(self):
        return outcome(self.job, self.status)


def _text(path: str) -> str:
    return os.fsdecode(Path(path).read_bytes()) if os.path.isfile(path) else ""
