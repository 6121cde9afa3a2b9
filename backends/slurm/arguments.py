"""A part's sbatch command line, less what is known only as it is submitted."""

import math
from collections.abc import Iterable

from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.scheduler.scripts import remote_path, script_arguments
from jobterm.backends.scheduler.text import one_line
from jobterm.backends.slurm import fields, gate
from jobterm.backends.slurm.layout import task_script
from jobterm.backends.slurm.options import Options, as_arguments, lock_name
from jobterm.backends.slurm.overrides import export_option
from jobterm.backends.slurm.parts import Part
from jobterm.core import clock


def sbatch_arguments(part: Part, exported: Iterable[str] = ()) -> list[str]:
    """`exported` names the variables that must get past a script's own `--export`."""
    job = part.lead
    if not job.spec.script:
        is_array = len(part.jobs) > 1
        output = "out/%A_%a" if is_array else "out/%j"
        name = (job.step_name or job.name) if is_array else job.label
        own: Options = {"job-name": one_line(name), "output": output, "error": output}
        script = task_script().name("task.sh")
        return [*as_arguments(_options(part, own)), script, batch_folder(job), part.name]
    options = _options(part, {})
    if job.task:
        options["array"] = fields.spell_ranges(int(j.task) for j in part.jobs) + throttle(part)
    if job.spec.env or job.spec.pass_env or job.params or job.spec.resume_env:
        names = [name for name in exported if name.isidentifier()]
        options["export"] = export_option(part.stated("export"), names)
    return [*as_arguments(options), remote_path(job), *script_arguments(job)]


def throttle(part: Part) -> str:
    """The `%N` of an array that may run only so many tasks at once."""
    spec = part.lead.spec
    limit = 1 if spec.lock else spec.max_parallel or part.stated("array").partition("%")[2]
    return f"%{limit}" if limit else ""


def own_dependencies(part: Part) -> list[str]:
    """Our `--dependency` replaces a script's own, so that is merged in."""
    return list(filter(None, (part.stated("dependency"), part.lead.spec.lock and "singleton")))


def _options(part: Part, own: Options) -> Options:
    job = part.lead
    words = (part.stated("comment"), job.name if job.spec.lock else "")
    comment = f"{one_line(' '.join(filter(None, words)))} jobterm:{part.name}".strip()
    options = own | part.options | {"comment": comment}
    options.pop("dependency", None)
    if job.spec.lock:
        options["job-name"] = lock_name(job)
    if job.state == "held":
        options["hold"] = True
    if (delay := gate.begin_time(job) - clock.now()) > 0:  # the cluster's clock and zone may differ
        options["begin"] = f"now+{math.ceil(delay)}"
    return options
