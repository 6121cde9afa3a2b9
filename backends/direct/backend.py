"""The direct backend. The runner decides what starts; this starts, watches and stops it."""

import os
from collections.abc import Mapping, Sequence

from jobterm.backends.base import BackendContext, Control, Poll, ScriptFacts, Submission
from jobterm.backends.direct.execution import Execution, claim, script_path
from jobterm.backends.direct.host import bare_machine
from jobterm.backends.direct.processes import Scan
from jobterm.backends.environment import forwarded_environment, launching_umask
from jobterm.backends.gpus.probe import GpuProbe
from jobterm.backends.limits import on_cpus_of, renice, ulimit_lines
from jobterm.core import clock
from jobterm.core.config import LocalSettings
from jobterm.core.errors import BadInput
from jobterm.core.job import ENDED, Job
from jobterm.core.machine import Machine
from jobterm.core.observation import Observation
from jobterm.core.resolve import attempt_dir, filled
from jobterm.core.spans import Chunk, Span, read_span
from jobterm.core.store import disk
from jobterm.core.units import iso_moment

_NO_SCRIPTS = (
    "script is for Slurm or HTCondor: add --backend or --remote, or use `run -- bash FILE`"
)


def direct_refusals(job: Job) -> dict[str, str]:
    """Refuse what no direct job can do, here or on a plain host."""
    refusals = {"script": _NO_SCRIPTS} if job.spec.script else {}
    if job.spec.tasks:
        refusals["tasks"] = "tasks needs Slurm: here, begin the command with mpirun -n or torchrun"
    if (job.spec.nodes or 1) > 1:
        refusals["nodes"] = (
            "nodes needs a scheduler: add --backend slurm, or name SSH hosts in hosts"
        )
    return refusals


def signal_for(control: Control) -> str:
    return {"pause": "STOP", "unpause": "CONT"}.get(control.verb, control.signal)


def is_for_command_alone(job: Job, signal: str) -> bool:
    """Tell whether a signal goes by way of the script, as it would kill the command's workers."""
    warn = job.spec.warn
    return signal in ("USR1", "USR2") or bool(warn and signal == warn.signal)


def pid_details(job: Job) -> dict[str, str]:
    return {"pid": job.attempt.handle["pid"]} if "pid" in job.attempt.handle else {}


class DirectBackend:
    def __init__(self, context: BackendContext) -> None:
        self.settings = context.config.local
        self.revive: Sequence[str] = ()
        self._probe = GpuProbe()
        self._devices: dict[int, str] = {}
        self._executions: dict[str, Execution] = {}

    def use_settings(self, settings: LocalSettings) -> None:
        self.settings = settings
        for execution in self._executions.values():
            execution.grace = settings.grace

    def refusals(self, job: Job) -> dict[str, str]:
        refusals = direct_refusals(job)
        if job.spec.remote_dir:
            refusals["remote_dir"] = (
                "remote_dir names a folder on a remote: add --remote, or use cwd"
            )
        return refusals

    def inspect_script(self, job: Job) -> ScriptFacts:
        raise BadInput(_NO_SCRIPTS)

    def preview(self, submission: Submission) -> str:
        return ""

    def _execution(self, job: Job) -> Execution:
        execution = self._executions.get(job.attempt.token)
        if execution is None:
            execution = self._executions[job.attempt.token] = Execution(job, self.settings.grace)
        execution.job = job
        return execution

    def submit(self, submission: Submission) -> dict[int, Observation]:
        return {
            job.id: self._start(job, submission.environments.get(job.batch_id, {}))
            for job in submission.jobs
        }

    def _start(self, job: Job, environment: Mapping[str, str]) -> Observation:
        from subprocess import DEVNULL, Popen

        from jobterm.backends.script.build import ScriptOptions, run_script
        from jobterm.backends.shell import exports

        devices = ",".join(self._devices.get(each, str(each)) for each in job.attempt.gpu_ids)
        options = ScriptOptions(
            limits=ulimit_lines(environment),
            last_exports=exports(_dropped_by_macos(job, environment)),
            devices=devices,
            folder_made=True,
            timestamps=False,
            revive=self.revive,
        )
        shell = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
        try:
            disk.make_folder(attempt_dir(job))
            # Never in place: a copy that an earlier runner started may be reading it.
            disk.replace(script_path(job), os.fsencode(run_script(job, options)), durable=False)
            with on_cpus_of(environment):
                child = Popen(
                    [shell, script_path(job), str(job.attempt.number), job.attempt.token],
                    env=forwarded_environment(job, environment),
                    umask=launching_umask(environment),
                    cwd="/",
                    stdin=DEVNULL,
                    stdout=DEVNULL,
                    stderr=DEVNULL,
                    start_new_session=True,
                )
        except (OSError, ValueError, BadInput) as error:
            if disk.is_full(error) and not os.path.exists(script_path(job)):
                return Observation("queued", f"there is no room in {os.path.dirname(job.run_dir)}")
            return Observation("failed", f"it could not be started ({error}); mend that and resume")
        renice(child.pid, environment)
        self._execution(job).child = child
        return Observation("running", handle={"pid": str(child.pid)})

    def observe(self, jobs: Sequence[Job]) -> Poll:
        scripts, scan = [self._execution(job).living_script() for job in jobs], Scan()
        pairs = zip(jobs, scripts, strict=True)
        return Poll({job.id: self._execution(job).observe(script, scan) for job, script in pairs})

    @property
    def has_strays(self) -> bool:
        children = (execution.child for execution in self._executions.values())
        return any(child is None or child.returncode is not None for child in children)

    def forestall(self, job: Job) -> bool:
        return claim(job)

    def discard(self, jobs: Sequence[Job]) -> None:
        from shutil import rmtree

        for job in jobs:
            rmtree(job.run_dir, ignore_errors=True)

    def forget(self, job: Job) -> None:
        execution = self._executions.pop(job.attempt.token, None)
        attempt = job.attempt
        if execution and attempt.outcome in ENDED:
            times = (("start_time", attempt.started), ("end_time", attempt.ended))
            lines = [f"{name}={iso_moment(moment)}" for name, moment in times if moment]
            execution.note(*lines, f"state={attempt.outcome}")

    def control(self, jobs: Sequence[Job], control: Control) -> dict[str, str]:
        failures = {}
        name, scan = signal_for(control), Scan()
        for job in jobs:
            if control.verb == "cancel":
                self._execution(job).stop(scan)
            elif name and not self._signal(job, name, scan):
                failures[job.ref] = "none of its processes is running"
        if name == "STOP":  # again, for a child that was forked meanwhile
            scan = Scan()
            for job in jobs:
                self._signal(job, name, scan)
        return failures

    def _signal(self, job: Job, name: str, scan: Scan) -> bool:
        execution = Execution(job, self.settings.grace)
        return execution.signal(name, scan, command_only=is_for_command_alone(job, name))

    def read_log(self, spans: Sequence[Span]) -> list[Chunk | None]:
        return [read_span(span) for span in spans]

    def capacity(self, patience: float = 10.0) -> Machine:
        found = self._probe.look(patience)
        self._devices.update((gpu.number, gpu.device) for gpu in found.gpus)
        return bare_machine(self.settings)._replace(
            gpus=found.gpus,
            gpu_problem=found.problem,
            has_driver=found.has_driver,
            seen=clock.now(),
        )

    def find(self, scheduler_id: str) -> Sequence[Job]:
        return []

    def details(self, job: Job) -> dict[str, str]:
        return pid_details(job)

    def close(self) -> None:
        self._probe.close()


def _dropped_by_macos(job: Job, environment: Mapping[str, str]) -> dict[str, str]:
    """Pick the linker's variables, which macOS takes from its own shells as they start."""
    given = {**environment, **{name: filled(job, each) for name, each in job.spec.env.items()}}
    return {name: value for name, value in given.items() if name.startswith("DYLD_")}
