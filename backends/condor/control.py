"""The condor_rm, condor_qedit and other commands that carry out an order, and tell the gate."""

from collections.abc import Mapping, Sequence
from shlex import join, quote

from jobterm.backends.condor import ads, commands, gate
from jobterm.backends.condor.ads import Ad
from jobterm.backends.condor.jobfiles import job_script
from jobterm.backends.condor.layout import (
    BATCH,
    OPEN,
    OVERTIME,
    TIME,
    deliver,
    is_spooled,
    is_transferred,
    schedd_of,
)
from jobterm.backends.condor.listing import CondorListing
from jobterm.backends.condor.syntax import id_parts, label, selections
from jobterm.backends.scheduler.commands import Command, Controller
from jobterm.backends.scheduler.layout import by_folder, has_run_script
from jobterm.backends.scheduler.ledger import unconfirmed
from jobterm.core.errors import BadInput
from jobterm.core.files.keys import keys_with_role
from jobterm.core.job import Job
from jobterm.core.units import parse_size

_IN_THE_GATE = {"after", "wait_for", "max_parallel"}
_IN_THE_TRANSFER = {"cwd", "creates", "log"}
_UNITS = {"request_memory": 1, "request_disk": 1024}  # the attribute's, in one MiB


class CondorController(Controller[CondorListing]):
    cannot = {"signal": "HTCondor cannot send a running job a signal"}  # noqa: RUF012

    def editable(self, job: Job, keys: set[str]) -> set[str]:
        keys = keys | _IN_THE_GATE if job.id else keys
        if has_run_script(job):  # its run script keeps the time
            keys |= {"time", "warn", "nodes"}
            keys -= _IN_THE_TRANSFER if is_transferred(job) else set()
        elif job.spec.time:
            keys.add("time")
        fixed = job.attempt.handle.get("fixed", commands.fixed_part({}))
        if fixed != commands.fixed_part(commands.passed_through(job)):
            keys.discard("condor")
        if is_spooled(job):  # the schedd has its own copy of the run script, and there is no gate
            return keys & (commands.KEYS.updates | keys_with_role("jobterm")) - _IN_THE_GATE
        with_condor = {peer.id for peer in self.order.peers if peer.attempt.scheduler_id}
        if not with_condor.issuperset(job.after_ids):
            keys.discard("after")  # the gate can wait only for jobs that HTCondor has
        return keys

    def job_script(self, job: Job) -> str:
        return job_script(job, job.attempt.handle["part"], away=is_transferred(job))

    def commands(self, jobs: Sequence[Job]) -> list[Command]:
        alike: dict[tuple[str, ...], list[Job]] = {}
        raised = self._priorities(jobs) if self.order.verb == "reorder" else {}
        for job in jobs:
            if words := self._words(job, raised.get(job.ref)):
                alike.setdefault((schedd_of(job), *words), []).append(job)
        found = []
        for (schedd, tool, *after), members in alike.items():
            ids = selections(job.attempt.scheduler_id for job in members)
            calls = (f"ask {join([tool, '-constraint', each, *after])} || ok=false" for each in ids)
            lines = [f"schedd={quote(schedd)} ok=true", *calls, "$ok"]
            found.append(Command("\n".join(lines), members))
        return [*found, Command("ask condor_reschedule")] if found else []

    def _priorities(self, jobs: Sequence[Job]) -> dict[str, int]:
        """Find, by ref, the new priorities that put each schedd's jobs in this order."""
        raised: dict[str, int] = {}
        for queue in self.listing.queues.values():
            own = (j for j in jobs if queue.get(j.attempt.scheduler_id) is self.live[j.ref].record)
            refs = {job.attempt.scheduler_id: job.ref for job in own}
            raised |= {refs[key]: value for key, value in priorities(list(refs), queue).items()}
        return raised

    def _words(self, job: Job, priority: int | None) -> list[str]:
        """Give a job's tool and the words that follow the constraint, or none if it needs none."""
        verb, status = self.order.verb, ads.status(self.live[job.ref].record)
        if verb == "reorder":
            return [] if priority is None else ["condor_qedit", "JobPrio", str(priority)]
        if verb == "edit":
            values, ad = _attributes(job, self.order.changed), self.live[job.ref].record
            if TIME in values and TIME not in (
                policy := ads.spelled(ad.get("periodicremove", False))
            ):
                values["PeriodicRemove"] = f"({policy}) || ({OVERTIME})"
            if self._changes_order:
                values[OPEN] = "false"  # until a gate has seen the new edges
            return ["condor_qedit", *(w for pair in values.items() for w in pair)] if values else []
        tool, is_due = {
            "cancel": ("condor_rm", True),
            "hold": ("condor_hold", status != ads.HELD),
            "release": ("condor_release", status == ads.HELD),
            "pause": ("condor_suspend", status != ads.SUSPENDED),
            "unpause": ("condor_continue", status == ads.SUSPENDED),
        }[verb]
        return [tool] if is_due else []

    @property
    def _changes_order(self) -> bool:
        return self.order.verb == "edit" and not _IN_THE_GATE.isdisjoint(self.order.changed)

    def follow_up(self, done: Sequence[Job]) -> Mapping[str, str]:
        """Tell each batch's gate of a new order, or of cancelled jobs that are not in the queue."""
        verb, jobs = self.order.verb, self.jobs
        if verb == "reorder":
            jobs = [job._replace(queue_order=place) for place, job in enumerate(jobs)]
        everyone = {job.id: job for job in (*self.order.peers, *jobs) if job.id}.values()
        moved = {job.ref for job in done if verb == "edit" or job.ref in self.order.changed}
        files, lines = {}, {}
        for folder, members in by_folder(job for job in jobs if job.id).items():
            changed, renews = [job for job in members if job.ref in moved], False
            if verb == "cancel":
                absent = [j for j in members if gate.is_gated(j) and not self.listing.record(j)]
                coming = [j.attempt.scheduler_id for j in absent if j.spec.script]
                line, renews = (
                    gate.removal_order([*filter(None, coming)]),
                    bool(unconfirmed(absent)),
                )
            elif changed and self._changes_order:
                line, renews = _closing(changed), True
            elif verb == "reorder" and any(map(gate.is_gated, changed)):
                line, renews = _closing(members), True
            else:
                continue
            if renews:
                files[folder], line = gate.gate_files(folder, everyone), line + gate.START
            if line:
                lines[folder] = line
        if lines:
            deliver(self.session, files, lines)
        return {}


def _closing(jobs: Sequence[Job]) -> str:
    """Close what the old gate has opened, so that it waits until the new one has seen it."""
    ids = (job.attempt.scheduler_id for job in jobs if job.attempt.scheduler_id)
    waiting = f'{BATCH} =?= \\"$batch\\" && (JobStatus == {ads.IDLE} || JobStatus == {ads.HELD})'
    return "".join(
        f'ask condor_qedit -constraint "{waiting} && {each}" {OPEN} false >/dev/null 2>&1\n'
        for each in selections(ids)
    )


def _attributes(job: Job, changed: Sequence[str]) -> dict[str, str]:
    """List the attributes that an edit of these keys sets."""
    spec, found = job.spec, {}
    for command, value in commands.passed_through(job).items() if "condor" in changed else ():
        if name := commands.attribute_of(command):
            found[name] = _in_units(command, value)
    by_key = {
        "name": {"JobDescription": label(job.label)},
        "cpus": {"RequestCpus": str(spec.cpus or 1)},
        "memory": {"RequestMemory": str(spec.memory)},
        "gpus": {"RequestGPUs": str(spec.gpu_count)},
        "time": {TIME: f"{spec.time:.0f}"} if spec.time and not has_run_script(job) else {},
    }
    return found | {name: value for key in changed for name, value in by_key.get(key, {}).items()}


def _in_units(command: str, value: str) -> str:
    """Convert a size to its attribute's unit. A plain number or an expression stays as it is."""
    try:
        return str(parse_size(value) * _UNITS[command]) if command in _UNITS else value
    except BadInput:
        return value


def priorities(ordered: Sequence[str], queue: Mapping[str, Ad]) -> dict[str, int]:
    """Find the fewest raises that give this order: higher priority first, then lower id."""
    raised: dict[str, int] = {}
    behind: tuple[int, tuple[int, int]] | None = None
    for key in reversed(ordered):
        priority = ads.number(queue[key], "jobprio")
        if behind:
            needed = behind[0] + (id_parts(key) > behind[1])
            if priority < needed:
                priority = raised[key] = needed
        behind = priority, id_parts(key)
    return raised
