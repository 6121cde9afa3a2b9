"""The scancel and scontrol commands that cancel, hold, signal, edit and reorder jobs."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from shlex import join

from jobterm.backends.scheduler.commands import Command, Controller
from jobterm.backends.scheduler.layout import has_run_script
from jobterm.backends.scheduler.listing import Live
from jobterm.backends.slurm import fields, jobfiles, options, states
from jobterm.backends.slurm.listing import SlurmListing
from jobterm.backends.slurm.options import UPDATABLE
from jobterm.backends.slurm.plan import dependencies, slurm_ids, with_slurm
from jobterm.backends.slurm.records import Record
from jobterm.backends.slurm.wait_job import is_wait_job
from jobterm.core.graph import Graph, edge_key, past_failures, takes_turns
from jobterm.core.job import ACTIVE, Job
from jobterm.core.text import short_line

# The starter hands these to the command alone; any other goes to all the job's processes.
_PASSED_ON = ("INT", "HUP", "QUIT", "USR1", "USR2")
_NAMED = re.compile(r"(?:^|job(?: id)? )([0-9]+)(?:_\[?([0-9,-]+))?")
_JOBS_PER_COMMAND = 5000
_NICE_STEP = 100


class SlurmController(Controller[SlurmListing]):
    def find_live(self) -> dict[str, Live]:
        """Find the live jobs. A cancel must miss none, so it also asks accounting."""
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

    limits_running_jobs = True

    def editable(self, job: Job, keys: set[str]) -> set[str]:
        return keys - fixed_keys(job, self.live[job.ref].record)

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
                return [edit_command(job, records[job.ref], order.changed) for job in jobs]
            case "reorder":
                return reorder_commands(jobs, order.changed, records, order.peers)

    def _cancel(self, jobs: Sequence[Job]) -> list[Command]:
        """Cancel the waiting jobs first, from the last, so that none starts in the gap."""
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
        """Lay each of a command's complaints on the job that it names, or else on all."""
        if not (failed or "error" in said):
            return {}
        lines = [short_line(line) for line in said.splitlines() if not line.endswith("No error")]
        about: dict[str, str] = {}
        for line in lines:
            if named := _NAMED.search(line):
                about |= dict.fromkeys(fields.JobId(named[1], named[2] or "").each(), line)
        # A client that succeeds may still print `error:`, of an obsolete line in slurm.conf.
        general = "" if about or not failed else "; ".join(lines) or "nothing"
        keys = {job.ref: job.attempt.scheduler_id for job in command.jobs}
        found = {
            r: about.get(k) or about.get(fields.base_of(k)) or general for r, k in keys.items()
        }
        longer = "time" in self.order.changed and "permission denied" in said
        hint = ". Only an administrator can raise a limit" if longer else ""
        return {ref: words + hint for ref, words in found.items() if words}

    def follow_up(self, done: Sequence[Job]) -> Mapping[str, str]:
        """Undo the hold of a job that had just started, which Slurm keeps for a requeue."""
        if self.order.verb != "hold" or not done:
            return {}
        listing = self.look(done)
        late = [job for job in done if (record := listing.record(job)) and record.nodes]
        if releases := [command.line for command in scontrol("release", late)]:
            self.session.ask("\n".join(releases), "reach Slurm")
        return {job.ref: "it has already started" for job in late}


def _signal(signals: Iterable[tuple[Job, str]]) -> list[Command]:
    """Signal each job. Without a flag scancel reaches only srun's tasks, which most lack."""
    groups: dict[tuple[str, ...], list[Job]] = {}
    for job, signal in signals:
        has_tasks = has_run_script(job) and (job.spec.node_count > 1 or job.spec.tasks)
        reach = ["--batch"] if _is_passed_on(job, signal) else [] if has_tasks else ["--full"]
        groups.setdefault((*reach, f"--signal={signal}"), []).append(job)
    return [each for flags, jobs in groups.items() for each in scancel(jobs, *flags)]


def _is_passed_on(job: Job, signal: str) -> bool:
    return has_run_script(job) and signal in _PASSED_ON


def scancel(jobs: Sequence[Job], *flags: str) -> list[Command]:
    return [Command(join(["scancel", *flags, *_ids(some)]), some) for some in _portions(jobs)]


def scontrol(verb: str, jobs: Sequence[Job], *settings: str) -> list[Command]:
    prefix = "JobId=" if verb == "update" else ""
    return [
        Command(join(["scontrol", verb, prefix + ",".join(_ids(some)), *settings]), some)
        for some in _portions(jobs)
    ]


def _portions(jobs: Sequence[Job]) -> list[Sequence[Job]]:
    return [
        jobs[first : first + _JOBS_PER_COMMAND] for first in range(0, len(jobs), _JOBS_PER_COMMAND)
    ]


def _ids(jobs: Sequence[Job]) -> list[str]:
    return fields.folded_ids(job.attempt.scheduler_id for job in jobs)


def fixed_keys(job: Job, record: Record) -> set[str]:
    """List the keys that scontrol can usually change, but not for this job."""
    had, has, fixed = job.attempt.handle, options.option_facts(job), set()
    if not has_run_script(job) or job.spec.tasks:  # its environment has the count of its tasks
        fixed.add("nodes")
    # scontrol cannot add or remove `--signal`.
    if has_run_script(job) and had.get("warner") != has.get("warner"):
        fixed.add("time")
    if "_" not in job.attempt.scheduler_id:  # only an array has a limit of its own
        fixed.add("max_parallel")
    if record.gres_per_job:  # scontrol sets only GPUs for each node, which would come on top
        fixed |= {"gpus", "gpu_type"}
    kept = set(had.get("updatable", "").split()) <= set(has.get("updatable", "").split())
    return fixed if kept and had.get("fixed") == has.get("fixed") else fixed | {"slurm"}


def edit_command(job: Job, record: Record, changed: Sequence[str]) -> Command:
    key, steps = job.attempt.scheduler_id, []
    if settings := _settings(job, record, set(changed)):
        steps.append(join(["update", f"JobId={key}", *settings]))
    if "max_parallel" in changed and "_" in key and not job.spec.lock:
        throttle = f"ArrayTaskThrottle={job.spec.max_parallel or 0}"
        steps.append(
            f"{{ scontrol update JobId={fields.base_of(key)} {throttle} >/dev/null 2>&1 || :; }}"
        )
    return Command(" && ".join(steps) or ":", [job])


def _settings(job: Job, record: Record, changed: set[str]) -> list[str]:
    spec, settings = job.spec, []
    if "name" in changed and not spec.lock:
        settings.append(f"JobName={short_line(job.name)}")
    if "time" in changed:
        settings.append(f"TimeLimit={options.minutes(spec) if spec.time else 'UNLIMITED'}")
        if has_run_script(job) and "time-min" not in options.passed_through(job):
            settings.append(f"TimeMin={math.ceil((spec.time or 0) / 60)}")
    if changed & {"nodes", "cpus"}:
        settings += _cpu_settings(job, record, changed)
    if "memory" in changed and spec.memory:
        settings.append(f"MinMemoryNode={spec.memory}")
    if changed & {"gpus", "gpu_type"}:
        settings.append(f"Gres={_gres(job, record)}")
    if changed & {"retries", "auto_resume"}:
        settings.append("Requeue=1")
    if "slurm" in changed:
        given = options.passed_through(job)
        settings += [f"{UPDATABLE[name]}={given[name]}" for name in given if name in UPDATABLE]
    return settings


def _cpu_settings(job: Job, record: Record, changed: set[str]) -> list[str]:
    """Give the settings that spread the job's CPUs over its nodes and tasks."""
    had = fields.tres(record.tres)
    old_nodes = fields.whole(had.get("node", "")) or 1
    nodes = job.spec.node_count if "nodes" in changed else old_nodes
    tasks = max(1, record.task_count // old_nodes)
    cpus = job.spec.cpus if "cpus" in changed else fields.whole(had.get("cpu", "")) // old_nodes
    each = math.ceil((cpus or 1) / tasks)
    settings = [f"NumNodes={nodes}-{nodes}", f"NumTasks={tasks * nodes}"] * (nodes != old_nodes)
    on_a_node = each * tasks
    return [
        *settings,
        f"CPUsPerTask={each}",
        f"MinCPUsNode={on_a_node}",
        f"NumCPUs={on_a_node * nodes}",
    ]


def _gres(job: Job, record: Record) -> str:
    had = record.gres_per_node.replace("gres/", "").replace("gres:", "")
    if has_run_script(job):  # its spec is the whole request, so the old type goes
        had = ",".join(item for item in had.split(",") if not item.startswith("gpu"))
        job = job._replace(spec=job.spec._replace(gpus=job.spec.gpu_count))
    gres = options.with_gpus(had, job)
    return "gpu:0" if gres == "none" else gres


def reorder_commands(
    waiting: Sequence[Job],
    moved: Sequence[str],
    records: Mapping[str, Record],
    peers: Sequence[Job],
) -> list[Command]:
    """Build the commands for a new order: exact within a sequence, and a hint elsewhere.

    `records` has each job's row in the queue, by ref.
    """
    refs = set(moved)
    pending = [job for job in waiting if job.ref in records and records[job.ref].state == "PENDING"]
    listed = {job.id for job in waiting}
    ranked = [
        job._replace(queue_order=queue_order, state=states.state_of(records[job.ref]))
        for queue_order, job in enumerate(
            [*(job for job in peers if job.id not in listed), *waiting]
        )
        if job.id and job.ref in records
    ]
    failing = {
        fields.base_of(job.attempt.scheduler_id)
        for job in (*peers, *waiting)
        if job.ref not in records and _may_have_failed(job)
    }
    commands = []
    for batch in dict.fromkeys(j.batch_id for j in pending if j.ref in refs and takes_turns(j)):
        commands += _rechain([job for job in ranked if job.batch_id == batch], records, failing)
    return commands + _renice(pending, records)


def _may_have_failed(gone: Job) -> bool:
    """Judge a job that has left the queue, perhaps since the last poll."""
    return with_slurm(gone) or gone.state in ("failed", "lost")


def _rechain(
    members: Sequence[Job], records: Mapping[str, Record], failing: Set[str]
) -> list[Command]:
    """Rewrite a sequence's dependencies, with its jobs held meanwhile.

    They are cleared first: Slurm refuses a circle, even one that would not last.
    """
    live = [job for job in members if with_slurm(job)]
    steps = {fields.base_of(job.attempt.scheduler_id): job.step for job in live}
    begun = {job.step for job in live if job.state in ACTIVE}
    if any(past_failures(job) != job for job in live):
        begun |= {step for base, step in steps.items() if base in failing}
    graph = Graph({j.id: j._replace(state="running") if j.step in begun else j for j in live})
    groups: dict[object, list[Job]] = {}
    for job in live:
        if records[job.ref].state == "PENDING":
            groups.setdefault((edge_key(job), records[job.ref].dependency), []).append(job)
    clearing, setting = [], []
    for jobs in groups.values():
        job, dependency = jobs[0], records[jobs[0].ref].dependency
        if job.step in begun or "?" in dependency:
            continue
        # Only the array's own id still tells of a task that has failed and left the queue.
        needed = {graph.jobs[each].step for each in graph.needed(job)}
        needed |= begun if past_failures(job) != job else set()
        kept = [
            f"{kind}:{each}" if each else kind
            for kind, each in fields.dependencies(dependency)
            if (step := steps.get(fields.base_of(each))) in (None, job.step)
            or (kind == "afterok" and step in needed)
        ]
        succeed, end, _ = dependencies(graph, job)
        chain = [f"afterok:{each}" for each in slurm_ids(succeed)]
        chain += [f"afterany:{each}" for each in slurm_ids(end)]
        clearing += scontrol("update", jobs, "Dependency=" + ",".join(kept))
        setting += scontrol("update", jobs, "Dependency=" + ",".join(dict.fromkeys(kept + chain)))
    free = [job for jobs in groups.values() for job in jobs if job.state == "queued"]
    return scontrol("uhold", free) + clearing + setting + scontrol("release", free)


def _renice(pending: Sequence[Job], records: Mapping[str, Record]) -> list[Command]:
    changes: dict[int, list[Job]] = {}
    for job, level in zip(pending, nice_levels(pending), strict=True):
        had = records[job.ref].nice
        own = (
            fields.whole(str(options.passed_through(job).get("nice")))
            if job.id
            else had % _NICE_STEP
        )
        if (nice := level * _NICE_STEP + own) != had:
            changes.setdefault(nice, []).append(job)
    return [
        each for nice, jobs in changes.items() for each in scontrol("update", jobs, f"Nice={nice}")
    ]


def nice_levels(pending: Sequence[Job]) -> Iterator[int]:
    """Give each job a level. Slurm starts equals as submitted, so only overtaken ones drop."""
    level, last, latest, previous = 0, (0, 0), (0, 0), Job()
    for job in pending:
        key = job.attempt.scheduler_id
        place = fields.whole(fields.base_of(key)), fields.whole(key.partition("_")[2])
        if takes_turns(job) and job.batch_id == previous.batch_id:  # its steps never compete
            overtaken = job.step == previous.step and place < last
        else:
            overtaken = place < latest
        level += overtaken
        last, latest, previous = place, place if overtaken else max(place, latest), job
        yield level
