"""The files that a job reads on the cluster: its run script and its environment."""

from collections.abc import Mapping

from jobterm.backends import shell
from jobterm.backends.environment import forwarded_environment
from jobterm.backends.scheduler.jobscript import assignments, scheduled_script
from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.scheduler.scripts import script_variables
from jobterm.backends.script.options import ScriptOptions
from jobterm.backends.slurm import options
from jobterm.core.job import Job

# Slurm sets these for each job, so the launching shell's must not replace them.
_THE_NODES_OWN = (
    *("SLURM_", "SLURMD_", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"),
    *("ZE_AFFINITY_MASK", "HOSTNAME", "TMPDIR"),
)
# The run script reads this inside the attempt, where `note` adds to its status. Its login shell
# is bash, which knows nothing of the PATH that another shell's profile made.
_PRELUDE = """note "restart=${SLURM_RESTART_COUNT:-0}" "gpus=$SLURM_JOB_GPUS"
note "node=$SLURMD_NODENAME"
[ "${SHELL##*/}" = bash ] || PATH=${jobterm_path:-$PATH}
unset jobterm_path
"""


def job_script(job: Job, part: str) -> str:
    """The run script, under the settings that `sh/task.sh` reads from it."""
    spec = job.spec
    needs_signals = spec.warn or spec.auto_resume or "signal" in options.passed_through(job)
    settings = {
        "run_dir": job.run_dir,
        "first": job.attempt.handle.get("first", job.attempt.number),
        "retries": spec.retries,
        "resumes": spec.auto_resume,
        "margin": options.REQUEUE_MARGIN,
        "warning": spec.warn.signal if spec.warn else "",
        "needs_signals": "yes" if needs_signals else "",
        "lock": options.lock_name(job) if spec.lock else "",
    }
    script_options = ScriptOptions(
        env_file=f"{batch_folder(job)}/parts/{part}.env",
        devices=None if spec.gpu_count or _slurm_gives_devices(job) else "",
        unless_granted="SLURM_JOB_GPUS",  # by SBATCH_GRES, or a partition of whole nodes
        term_reaches="either",
        watchdog=options.keeps_own_time(spec),
    )
    return scheduled_script(job, assignments(settings), script_options)


def _slurm_gives_devices(job: Job) -> bool:
    return bool(options.passed_through(job).keys() & {"gres", "exclusive", *options.GPU_OPTIONS})


def _forwarded(job: Job, launching: Mapping[str, str]) -> dict[str, str]:
    forwarded = forwarded_environment(job, launching)
    return {name: value for name, value in forwarded.items() if not name.startswith(_THE_NODES_OWN)}


def command_environment(job: Job, launching: Mapping[str, str]) -> str:
    return _PRELUDE + shell.exports(_forwarded(job, launching))


def script_environment(job: Job, launching: Mapping[str, str]) -> dict[str, str]:
    return _forwarded(job, launching) | script_variables(job)
