"""jobterm, aimed at one backend, with the scenarios' queue files launched side by side."""

import json
import time
import tomllib
from typing import NamedTuple

from tests.backends.conformance import tables
from tests.harness import ENDED, until

PATIENCE = 120
SCENARIOS = {}


def patiently(condition, what):
    """Each look starts jobterm, and many scenarios look at once."""
    return until(lambda: condition() or time.sleep(1), what, PATIENCE)


class Target(NamedTuple):
    backend: str
    remote: str = ""
    gpu_type: str = "4090"
    script: str = ""  # its own kind of script: prints its task's number, and fails if that is 1
    defaults: str = ""
    only: tuple[str, ...] = ()  # the scenarios to run, if not all that apply


class Scenario(NamedTuple):
    name: str
    text: str
    flags: tuple[str, ...]
    check: object

    @property
    def steps(self):
        queue = tomllib.loads(self.text.replace("@SOON", "2030-01-01 00:00").replace("@PID", "1"))
        return [queue.get("defaults", {}) | step for step in queue["job"]]

    @property
    def keys(self):
        return {key for step in self.steps for key in step}

    @property
    def conditions(self):
        return {name for step in self.steps for each in step.get("wait_for", ()) for name in each}

    def applies_to(self, target):
        def refused(table):
            return tables.marked(table, target.backend, "refused")

        if target.only:
            return self.name in target.only
        return not (
            self.keys & refused(tables.KEYS)
            or self.conditions & refused(tables.CONDITIONS)
            or ("script" in self.keys and self.keys & refused(tables.WITH_SCRIPT))
            or (self.keys & {"remote_dir", "hosts"} and not target.remote)
        )


def scenario(text, *flags):
    """The queue file is launched beforehand, and the function checks what comes of it."""

    def register(check):
        SCENARIOS[check.__name__] = Scenario(check.__name__, text, flags, check)
        return check

    return register


class Run:
    """One scenario's batch."""

    def __init__(self, bench, name, ids, soon):
        self.jobterm, self.target, self.shell = bench.jobterm, bench.target, bench.shell
        self.name, self.ids, self.soon = name, ids, soon
        self._nudge = bench.nudge if {"retries", "auto_resume"} & SCENARIOS[name].keys else None

    def jobs(self):
        return self.jobterm.jobs(*self.ids)

    def reach(self, *states):
        """The jobs, once they are in these states. "ended" is any ending."""

        def check():
            if self._nudge:
                self._nudge()
            jobs = self.jobs()
            pairs = list(zip((job["state"] for job in jobs), states, strict=True))
            wrong = [now for now, due in pairs if now != due and (now in ENDED) != (due == "ended")]
            assert not set(wrong) & set(ENDED), f"never {states}: {json.dumps(jobs, indent=1)}"
            return (
                all(now == due or (due == "ended" and now in ENDED) for now, due in pairs) and jobs
            )

        return patiently(check, self.jobs)

    def done(self):
        return self.reach(*["done"] * len(self.ids))

    def log(self, index=0, *flags):
        return self.jobterm.log(self.ids[index], *flags)

    def says(self, index, text):
        patiently(lambda: text in self.jobterm("logs", self.ids[index], code=None).stdout, text)

    def spans(self, *indices):
        """When each job began and ended, by the two times that it printed."""
        return [tuple(map(float, self.log(index).split())) for index in indices]

    def attempts(self, index=0):
        return self.jobterm.json("show", self.ids[index])["attempts"]
