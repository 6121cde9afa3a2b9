"""What Slurm adds to the files that start a job. See `scheduler/starter.py`."""

from collections.abc import Mapping
from functools import cache

from jobterm.backends import shell
from jobterm.backends.scheduler import starter
from jobterm.backends.scheduler.scripts import script_variables
from jobterm.backends.scheduler.versions import SharedScripts
from jobterm.backends.script.options import Launcher, Rank, ScriptOptions
from jobterm.backends.script.sh_files import shell_file, whole_file
from jobterm.backends.slurm import options
from jobterm.core.job import Job

_RANK = Rank('"$SLURM_PROCID"', '"$SLURMD_NODENAME"', '"$(node_address)"', conducted=True)
SCRIPT_OPTIONS = ScriptOptions(
    unless_granted="SLURM_JOB_GPUS",  # by SBATCH_GRES, or a partition of whole nodes
    term_reaches="either",
    relay_filter=shell_file("steps", __file__),
    launcher=Launcher(_RANK, shell_file("srun", __file__)),
    id_variable="SLURM_JOB_ID",
)
# From 22.05 to 23.02, srun does not inherit --cpus-per-task. Without -X, it keeps a first SIGINT.
_SRUN = (
    "srun --export=ALL --input=none --kill-on-bad-exit=1 --wait=0 --disable-status "
    '${SLURM_CPUS_PER_TASK:+--cpus-per-task="$SLURM_CPUS_PER_TASK"}'
)
_OWN_VARIABLES = ("SLURM_", "SLURMD_", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK")
# The run script reads this inside the attempt, where `note` adds to its status. Its login shell
# is bash, which knows nothing of the PATH that another shell's profile made.
_PRELUDE = """note "restart=${SLURM_RESTART_COUNT:-0}" "gpus=$SLURM_JOB_GPUS"
note "node=$SLURMD_NODENAME"
[ "${SHELL##*/}" = bash ] || PATH=${jobterm_path:-$PATH}
unset jobterm_path
"""


def job_script(job: Job, part: str, library: str = "") -> str:
    spec, passed = job.spec, options.passed_through(job)
    settings = {
        "margin": options.REQUEUE_MARGIN,
        "needs_signals": "yes" if spec.warn or spec.auto_resume or "signal" in passed else "",
        "lock": options.lock_name(job) if spec.lock else "",
    }
    has_gpus = spec.gpu_count or passed.keys() & {"gres", "exclusive", *options.GPU_OPTIONS}
    script_options = SCRIPT_OPTIONS._replace(
        devices=None if has_gpus else "",
        library=library,
        watchdog=options.keeps_own_time(spec),
        start_tasks=_SRUN if spec.tasks and not options.own_launcher(spec) else "",
    )
    return starter.job_script(job, part, script_options, settings)


def command_environment(job: Job, launching: Mapping[str, str]) -> str:
    # By this variable Lightning takes it that srun has started its processes, and starts none.
    alone = "" if options.counts_tasks(job) else "unset SLURM_NTASKS\n"
    forwarded = shell.exports(starter.forwarded(job, launching, *_OWN_VARIABLES))
    return _PRELUDE + alone + forwarded


def script_environment(job: Job, launching: Mapping[str, str]) -> dict[str, str]:
    return starter.forwarded(job, launching, *_OWN_VARIABLES) | script_variables(job)


@cache
def task_script() -> SharedScripts:
    return SharedScripts({"task.sh": starter.starter_text(whole_file("hooks.sh", __file__))})
