"""The scancel and scontrol commands that carry out an order."""

import re
from collections.abc import Iterable, Mapping, Sequence

from jobterm.backends.scheduler.commands import Command, Controller
from jobterm.backends.scheduler.listing import Live
from jobterm.backends.slurm import editing, fields, jobfiles, states
from jobterm.backends.slurm.commands import scancel, scontrol
from jobterm.backends.slurm.listing import SlurmListing
from jobterm.backends.slurm.reorder import reorder_commands
from jobterm.backends.slurm.wait_job import is_wait_job
from jobterm.core.job import Job
from jobterm.core.text import short_line

# The starter hands these to the command alone; any other goes to all the job's processes.
_PASSED_ON = ("INT", "HUP", "QUIT", "USR1", "USR2")
_NAMED = re.compile(r"(?:^|job(?: id)? )([0-9]+)(?:_\[?([0-9,-]+))?")


class SlurmController(Controller[SlurmListing]):
    def find_live(self) -> dict[str, Live]:
        """A cancel must reach a job that any source has as live, so it also asks accounting."""
        live = super().find_live()
        unlisted = [job for job in self.submitted if job.id and not self.listing.record(job)]
        if unlisted and self.order.verb == "cancel":
            accounts = self.look(unlisted, history=True)
            live |= {job.ref: found for job in unlisted if (found := accounts.live(job))}
        return live

    def obstacle(self, job: Job) -> str:
        if self.order.verb == "unpause" and self.live[job.ref].record.state == "SUSPENDED":
            return "Slurm suspended it, and only Slurm or an administrator can resume it"
        return ""

    def editable(self, job: Job, keys: set[str]) -> set[str]:
        return keys - editing.fixed_keys(job, self.live[job.ref].record)

    def job_script(self, job: Job) -> str:
        return jobfiles.job_script(job, job.attempt.handle["part"])

    def commands(self, jobs: Sequence[Job]) -> list[Command]:
        order = self.order
        records = {ref: live.record for ref, live in self.live.items()}
        match order.verb:
            case "cancel":
                return self._cancel(jobs) + self._end_idle_wait_jobs(jobs)
            case "signal":
                return _signal((job, order.signal) for job in jobs)
            case "pause" | "unpause":
                # `--full` reaches the batch script and its children, but not srun's tasks.
                flag = "--signal=STOP" if order.verb == "pause" else "--signal=CONT"
                return scancel(jobs, flag) + scancel(jobs, "--full", flag)
            case "hold" | "release":
                return scontrol("uhold" if order.verb == "hold" else "release", jobs)
            case "edit":
                return [editing.edit_command(job, records[job.ref], order.changed) for job in jobs]
            case "reorder":
                return reorder_commands(jobs, order.changed, records, order.peers)

    def _cancel(self, jobs: Sequence[Job]) -> list[Command]:
        """Waiting jobs go first, the last of them first, so that none starts in the gap."""
        waiting, signalled, started = [], [], []
        for job in reversed(jobs):
            record, signal = self.live[job.ref].record, job.attempt.stop_signal or "TERM"
            if not record.nodes:
                waiting.append(job)
                continue
            if record.state == "RUNNING" and signal not in ("TERM", "KILL"):
                signalled.append((job, signal))
                if _is_passed_on(job, signal):
                    continue  # it cancels itself once the command has had time to act
            started.append(job)
        return scancel(waiting) + _signal(signalled) + scancel(started)

    def _end_idle_wait_jobs(self, cancelled: Sequence[Job]) -> list[Command]:
        """End the wait jobs that only these jobs were waiting for."""
        queue, going = self.listing.queue, {job.attempt.scheduler_id for job in cancelled}

        def awaited(keys: Iterable[str]) -> set[str]:
            records = (queue[key] for key in keys if key in queue and queue[key].dependency)
            lists = {r.dependency for r in records if not (states.is_over(r) or is_wait_job(r))}
            return {key for text in lists for _, key in fields.dependencies(text)}

        idle = awaited(going) - awaited(queue.keys() - going)
        ids = sorted(each for each in idle if each in queue and is_wait_job(queue[each]))
        return [Command(f"scancel {' '.join(ids)}")] if ids else []

    def blame(self, command: Command, failed: bool, said: str) -> Mapping[str, str]:
        """One command takes many jobs, and each of its complaints may name one."""
        if not (failed or "error" in said):
            return {}
        lines = [short_line(line) for line in said.splitlines() if not line.endswith("No error")]
        about: dict[str, str] = {}
        for line in lines:
            if named := _NAMED.search(line):
                about |= dict.fromkeys(fields.JobId(named[1], named[2] or "").each(), line)
        general = "" if about else "; ".join(lines) or "nothing"
        keys = {job.ref: job.attempt.scheduler_id for job in command.jobs}
        found = {
            r: about.get(k) or about.get(fields.base_of(k)) or general for r, k in keys.items()
        }
        return {ref: words for ref, words in found.items() if words}

    def follow_up(self, done: Sequence[Job]) -> Mapping[str, str]:
        """Slurm accepts the hold of a job that has just started, and keeps it for a requeue."""
        if self.order.verb != "hold" or not done:
            return {}
        listing = self.look(done)
        late = [job for job in done if (record := listing.record(job)) and record.nodes]
        if releases := [command.line for command in scontrol("release", late)]:
            self.session.ask("\n".join(releases), "reach Slurm")
        return {job.ref: "it has already started" for job in late}


def _signal(signals: Iterable[tuple[Job, str]]) -> list[Command]:
    """Without a flag scancel signals only srun's tasks, which most jobs do not have."""
    groups: dict[tuple[str, ...], list[Job]] = {}
    for job, signal in signals:
        has_tasks = job.id and not job.spec.script and job.spec.node_count > 1
        reach = ["--batch"] if _is_passed_on(job, signal) else [] if has_tasks else ["--full"]
        groups.setdefault((*reach, f"--signal={signal}"), []).append(job)
    return [each for flags, jobs in groups.items() for each in scancel(jobs, *flags)]


def _is_passed_on(job: Job, signal: str) -> bool:
    return bool(job.id) and not job.spec.script and signal in _PASSED_ON
