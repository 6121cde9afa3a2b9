"""Toy, for jobterm's scheduler engine. A job is named after its part, which tells whose it is."""

import json
from shlex import join

from jobterm.backends.base import Capacity
from jobterm.backends.scheduler.calls import Call, CallBuilder
from jobterm.backends.scheduler.commands import Command, Controller
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.keys import KeySupport
from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.scheduler.listing import Listing, Report, foreign_job
from jobterm.backends.scheduler.starter import plain_start
from jobterm.core.observation import Observation
from jobterm.core.spec import Spec


def resources(job):
    spec = job.spec
    cpus = spec.cpus or int(not spec.gpus)
    return [f"cpus={cpus}", f"gpus={spec.gpu_count}", f"lock={spec.lock}"]


class ToyCalls(CallBuilder):
    def call(self, part):
        job = part.lead
        command, files = plain_start(job, part.name, self.launching_environment(job), "TOY_JOB_ID")
        log = f"{batch_folder(job)}/out/{part.name}"
        options = [f"name={part.name}", f"state={job.state}", f"log={log}", *resources(job)]
        return Call(join(["offer", "toy", "submit", *options, "--", *command]), files)


class ToyListing(Listing):
    def __init__(self, site, answer):
        self.site, self.now = site, answer["now"]
        self.entries = {str(entry["id"]): entry for entry in answer["jobs"]}

    def entry(self, job):
        """Find a job by its id. Ids begin again when the server does, so the name must match."""
        entry = self.entries.get(job.attempt.scheduler_id)
        name = job.attempt.handle.get("part", job.name)
        return entry if entry and entry["name"] == name else None

    def report(self, job, begun):
        entry = self.entry(job)
        return Report(entry and word(entry), lag=0)

    def foreign_jobs(self, own):
        taken = {job.attempt.scheduler_id for job in own if self.entry(job)}
        return [
            foreign_job(
                self.site,
                key,
                word(entry)._replace(log=entry["log"]),
                name=entry["name"],
                created=entry["submitted"],
                queue_order=float(key),
                spec=Spec(tuple(entry["command"]), cpus=entry["cpus"], gpus=entry["gpus"]),
            )
            for key, entry in self.entries.items()
            if key not in taken
        ]


def word(entry):
    same = {field: entry[field] for field in ("state", "exit_code", "started", "ended")}
    return Observation(**same, gpu_ids=tuple(entry["devices"]))


class ToyController(Controller):
    cannot = {"reorder": "Toy starts its jobs in the order that it got them"}  # noqa: RUF012

    def commands(self, jobs):
        return [Command(join(["toy", *self.words(job)]), [job]) for job in jobs]

    def words(self, job):
        verb, key = self.order.verb, job.attempt.scheduler_id
        if verb == "edit":
            return ["set", key, *resources(job)]
        return [verb, key, self.order.signal] if verb == "signal" else [verb, key]


class Toy(Dialect):
    title, builder, controller = "Toy", ToyCalls, ToyController
    keys = KeySupport(
        # The run script sees to the second three, and jobterm to the last two.
        takes={"cpus", "gpus", "lock", "pass_env", "time", "warn", "after", "max_parallel"},
        updates={"cpus", "gpus", "lock", "time", "warn"},
        advice={"gpu_type": "Its GPUs are all alike: remove it"},
    )
    submit_shell = """
find_part() { toy find "${1##*/}"; }
read_answer() { case $1 in 0) echo "$answer" ;; 2) echo refused ;; esac; }
cancel_part() { toy cancel "$1"; }
"""

    def poll_script(self, jobs, *, history, recent):
        return "section queue; toy list || exit 1"

    def read_listing(self, sections, jobs):
        return ToyListing(self.site, json.loads(sections["queue"]))

    def capacity(self):
        counts = self.session.ask("section free; toy free || exit 1", "ask Toy")["free"]
        return [Capacity("all", "", *map(int, counts.split()))]
