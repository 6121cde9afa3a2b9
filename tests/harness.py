"""The `jobterm` command, run as a user runs it, on a state folder of one test's own."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import psutil

from jobterm.runner.client import POKE
from tests.fork_server import ForkServer, read_at_start

ROOT = Path(__file__).parents[1]
PATIENCE = 60
ENDED = ("done", "failed", "cancelled", "skipped", "pruned", "lost")


def until(condition, what="", patience=PATIENCE):
    """The condition's first true value."""
    deadline, nap = (asked := time.monotonic()) + patience, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never came true: {what() if callable(what) else what}"
        # A costly question is asked less often, which leaves the CPU to what it waits for.
        time.sleep(max(nap, min(3 * (time.monotonic() - asked), 1)))
        asked, nap = time.monotonic(), min(nap * 1.3, 0.5)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def blocked_on(name):
    """Shell code that runs until a file of that name exists."""
    return f"until [ -e {name} ]; do sleep 0.1; done"


def _clean_environment():
    unwanted = ("JOBTERM_", "CUDA_VISIBLE_DEVICES", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}


_ENVIRONMENT = _clean_environment()
_FORKS = {}
FORKED_PATHS = set()  # values of PYTHONPATH that are used enough to get a server of their own


def _fork_server(env):
    """Return the server for this environment, if it is one that many tests share."""
    shared = {name: env[name] for name in ("LD_LIBRARY_PATH",) if name in env}  # the GPU driver
    if env.get("PYTHONPATH") in (Clock.HOOK, *FORKED_PATHS):
        shared["PYTHONPATH"] = env["PYTHONPATH"]
    if (key := read_at_start(env)) != read_at_start(_ENVIRONMENT | shared):
        return None
    return _FORKS.setdefault(key, ForkServer(_ENVIRONMENT | shared))


class Clock:
    """The time as one test's commands and runner read it. It runs on as usual between moves.

    Shells, schedulers and the times of files keep the real time.
    """

    HOOK = str(ROOT / "tests/clock")

    def __init__(self, jobterm):
        self._jobterm, self._link = jobterm, jobterm.config.with_name("clock")
        self._wall = self._monotonic = 0
        self.env = {"PYTHONPATH": self.HOOK, "TEST_CLOCK": str(self._link)}
        jobterm.env |= self.env

    def now(self):
        return time.time() + self._wall

    def advance(self, seconds):
        """Let that much time pass, at once."""
        self._monotonic += seconds
        self.jump(seconds)

    def jump(self, seconds):
        """Change the time of day alone, as an administrator or NTP does."""
        self._wall += seconds
        draft = self._link.with_suffix(".new")
        draft.symlink_to(f"{self._wall} {self._monotonic}")
        draft.rename(self._link)
        if runner := self._jobterm.runner():
            with suppress(ProcessLookupError):
                os.kill(runner, signal.Signals[f"SIG{POKE}"])


class Jobterm:
    """`start` gives a command a new Python. A call does so too, unless it may be forked.

    Calls that only queue or look up a job for the test are `incidental`, and forked even without
    `may_fork`.
    """

    def __init__(self, folder):
        self.may_fork = True
        self.python = sys.executable
        self.home = folder / "state"
        self.config = folder / "config.toml"
        self.project = folder / "project"
        self.project.mkdir()
        self.env = _clean_environment()
        self.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), self.env["PATH"]])
        self.env |= {"JOBTERM_HOME": str(self.home), "JOBTERM_CONFIG": str(self.config)}
        self.configure()

    def configure(self, text="", *, local="cpus = 4"):
        """`text` may hold any table but [local]."""
        self.config.write_text(f"{textwrap.dedent(text)}\n[local]\n{local}\n")

    def use_cluster(self, ssh_config, *hosts, poll=1, more=""):
        self.env["JOBTERM_SSH_CONFIG"] = str(ssh_config)
        tables = (f"[remote.{host}]\npoll = {poll}\n{more}\n" for host in hosts or ["cluster"])
        self.configure("".join(tables))

    def write(self, name, text=""):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def read(self, name):
        path = self.project / name
        return path.read_text() if path.exists() else ""

    def start(self, *args, env=None, cwd=None, **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        return subprocess.Popen(
            [self.python, "-m", "jobterm", *map(str, args)],
            env=self.env | (env or {}),
            cwd=cwd or self.project,
            errors="surrogateescape",
            **streams | {"stderr": subprocess.PIPE} | options,
        )

    def __call__(self, *args, code=0, timeout=200, **options):
        """With `code=None`, any exit code will do."""
        returned, out, err = self._outcome(args, timeout, **options)
        assert code in (None, returned), f"{args}: exit {returned}\n{out}{err}"
        assert "Traceback (most recent" not in err, err
        return subprocess.CompletedProcess(args, returned, out, err)

    def _outcome(self, args, timeout, env=None, cwd=None, incidental=False, **options):
        whole_env = self.env | (env or {})
        may_fork = (self.may_fork or incidental) and self.python == sys.executable
        if may_fork and not options and (server := _fork_server(whole_env)):
            return server.run([*map(str, args)], whole_env, cwd or self.project, timeout)
        with self.start(*args, env=env, cwd=cwd, **options) as process:
            try:
                out, err = process.communicate(timeout=timeout)
            finally:
                process.kill()
        return process.returncode, out, err

    def json(self, verb, *args, **options):
        return json.loads(self(verb, "--json", *args, **options).stdout)

    def ids(self, *args, **options):
        return [int(word) for word in self(*args, **options).stdout.split()]

    def sh(self, script, *flags, **options):
        """Queue shell code, and return its id."""
        [job_id] = self.ids("run", "--shell", *flags, "--", script, incidental=True, **options)
        return job_id

    def launch(self, text, *flags, name="queue.toml", **options):
        self.write(name, text)
        return self.ids("launch", name, *flags, incidental=True, **options)

    def job(self, ref):
        [job] = self.json("ls", ref, incidental=True)
        return job

    def jobs(self, *refs):
        listed = self.json("ls", *(refs or ["--all"]), incidental=True)
        return sorted(listed, key=lambda job: job["id"] or 0)

    def states(self, *refs):
        return [job["state"] for job in self.jobs(*refs)]

    def reaches(self, ref, *states, patience=PATIENCE):
        """The job, once it is in one of the states; by default, once it has ended."""

        def check():
            job = self.job(ref)
            reached = job["state"] in (states or ENDED)
            assert reached or job["state"] not in ENDED, f"{job} never became {states}"
            return reached and job

        return until(check, lambda: self.job(ref), patience)

    def waits_because(self, ref, words):
        until(lambda: words in (self.job(ref)["reason"] or ""), lambda: self.job(ref))

    def log(self, ref, *flags):
        return self("logs", ref, *flags).stdout

    def runner(self):
        """The runner's pid, or None."""
        for path in self.home.glob("machines/*/runner.pid"):
            with suppress(OSError, ValueError, psutil.Error):
                pid = int(path.read_text())
                if str(path.parent) in psutil.Process(pid).cmdline():
                    return pid
        return None

    def processes(self):
        """All that were started from this state folder: the runner, its supervisor and jobs."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                own = process.environ().get("JOBTERM_HOME") == str(self.home)
                if own and process.pid != os.getpid() and is_alive(process.pid):
                    found.append(process)
        return found

    def kill_all(self):
        while left := self.processes():
            for process in sorted(left, key=lambda each: each.pid):
                with suppress(psutil.Error):
                    process.kill()

    def close(self):
        crashes = "".join(map(Path.read_text, self.home.glob("machines/*/runner.log")))
        with suppress(AssertionError, ValueError, subprocess.TimeoutExpired):
            if any(self.home.glob("live/*")) and "JOBTERM_SSH_CONFIG" in self.env:
                live = [job["id"] for job in self.json("ls") if job["state"] not in ENDED]
                self("cancel", "--now", *live, code=None, timeout=30)
        self.kill_all()
        assert "Traceback" not in crashes, crashes
