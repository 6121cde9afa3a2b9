"""The suite for one target. Each test file asks for its own, so that they run side by side."""

import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.backends.conformance import endings, ordering, surroundings, tables
from tests.backends.conformance.bench import SCENARIOS, Run
from tests.harness import Jobterm

__all__ = ["Bench", "endings", "ordering", "refusals_of", "scenarios_of", "surroundings"]

ECHO = """import json, os, sys
names = sorted(name for name in os.environ if name.startswith(("V_", "PASSED_")))
print(json.dumps([sys.argv[1:], [os.environ[name] for name in names]]))
"""
# A value for each key or condition that some backend refuses.
SAMPLES = {
    "gpu_ids": "[0]",
    "gpu_memory": '"1G"',
    "nodes": "2",
    "tasks": "2",
    "hosts": '["cluster"]',
    "script": '"own.script"',
    "discard_under": '"1m"',
    "setup": '"true"',
    "retries": "1",
    "pack": "1",
    "container": '"none"',
    "python_env": "true",
    "creates": '"x"',
    "checkpoint": '"*.pt"',
    "auto_resume": "1",
    "warn": '{ signal = "USR1", before = "1m" }',
    "gpu_free": "[0]",
    "pid_exit": "1",
    "finished": 'true, log = "x"',
}


class Bench:
    """`shell` runs code in `home`, on the machine that the jobs run on."""

    def __init__(self, folder, target, account=None):
        self.jobterm, self.target, self.outcomes = Jobterm(folder), target, {}
        self._pool = ThreadPoolExecutor(8)
        self.home = account.home if account else str(folder)
        self._account = account
        self.nudge = None  # what hurries a job that its scheduler has requeued
        self.jobterm.env["PASSED_ON"] = "a 'b'\n$(c)"
        self.jobterm.configure(
            f"""
            [defaults]
            remote = "{target.remote or "local"}"
            backend = "{target.backend}"
            {target.defaults}
            [remote.cluster]
            poll = 1
            """,
            local="cpus = 16",
        )
        files = {"echo.py": ECHO, "sub/here.txt": "code", "data/set.txt": "data\n"}
        files["requirements.txt"] = "# nothing\n"
        for name, text in (files | {"own.script": target.script or "queue"}).items():
            self.jobterm.write(name, text)
        # A resume refuses a project that has changed, and the other scenarios write to this one.
        self.jobterm.write(".gitignore", "*.toml\nnotified\nmade/\nkept/\n")
        (self.jobterm.project / "made").mkdir()
        subprocess.run(["git", "init", "-q"], cwd=self.jobterm.project, check=True)
        self.shell("mkdir there; echo there >there/mark.txt")

    def shell(self, code):
        if self._account:
            return self._account.run(code)
        argv = ["sh", "-c", code]
        return subprocess.run(
            argv, cwd=self.home, capture_output=True, text=True, check=True
        ).stdout

    def start_selected(self, request):
        """Begin the scenarios that pytest is about to ask for, so that they wait side by side."""
        items = (item for item in request.session.items if item.module is request.module)
        params = (item.callspec.params for item in items)
        self.outcomes = {
            each["scenario"].name: self._pool.submit(self._play, each["scenario"])
            for each in params
            if "scenario" in each
        }

    def _play(self, scenario):
        soon = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(time.time() + 8))
        values = {
            "@HOME": self.home,
            "@SOON": soon,
            "@GPU": self.target.gpu_type,
            "@REMOTE": self.target.remote or "local",
            "@BACKEND": self.target.backend,
            "@PID": self.shell("echo $$").strip() if "@PID" in scenario.text else "",
        }
        text = re.sub("@[A-Z]+", lambda mark: values[mark[0]], scenario.text)
        ids = self.jobterm.launch(text, *scenario.flags, name=f"{scenario.name}.toml")
        scenario.check(Run(self, scenario.name, ids, soon))

    def assert_refused(self, name, lines):
        self.jobterm.write("refused.toml", f"[[job]]\n{lines}\n")
        said = self.jobterm("launch", "refused.toml", code=2)
        assert said.stdout == ""
        assert ":" in said.stderr.partition(name)[2], "it names the key, and then the fix"

    def close(self):
        self._pool.shutdown(cancel_futures=True)
        self.jobterm.close()


def scenarios_of(target):
    chosen = [each for each in SCENARIOS.values() if each.applies_to(target)]
    return pytest.mark.parametrize("scenario", chosen, ids=lambda each: each.name)


def refusals_of(target):
    """Each `refused` in the docs, as the name and a step that uses it."""

    def refused(table):
        return sorted(tables.marked(table, target.backend, "refused"))

    command, script = 'command = "true"\n', 'script = "own.script"\n'
    cases = [(k, f"{command * (k != 'script')}{k} = {SAMPLES[k]}") for k in refused(tables.KEYS)]
    cases += [
        (c, f"{command}wait_for = [{{ {c} = {SAMPLES[c]} }}]") for c in refused(tables.CONDITIONS)
    ]
    cases += [(k, f"{script}{k} = {SAMPLES[k]}") for k in refused(tables.WITH_SCRIPT)]
    return pytest.mark.parametrize(("name", "lines"), cases, ids=[name for name, _ in cases])
