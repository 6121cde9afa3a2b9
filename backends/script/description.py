"""The `job.toml` in a run folder: what a reader needs to repeat the run."""

from jobterm.core.job import Job
from jobterm.core.resolve import filled, shown_command, work_dir
from jobterm.core.secrets import masked_env, masked_text
from jobterm.core.store.codec import dump_like_last
from jobterm.core.units import iso_moment, spell_duration, spell_size


def describe(job: Job) -> str:
    spec = job.spec
    table = {
        "id": job.id,
        "name": job.name,
        "batch": job.batch,
        "file": job.file,
        "launched": iso_moment(job.created),
        "command": masked_text(shown_command(job)),
        "cwd": work_dir(job),
        "setup": masked_text(filled(job, spec.setup)),
        "gpus": spec.gpu_count,
        "cpus": spec.cpus,
        "memory": spec.memory and spell_size(spec.memory),
        "time": spec.time and spell_duration(spec.time),
        "params": job.params,
        "env": masked_env({name: filled(job, value) for name, value in spec.env.items()}),
    }
    return dump_like_last({key: value for key, value in table.items() if value}).decode()
