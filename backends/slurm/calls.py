"""A plan as shell lines for `sh/submit.sh`, and the files that they need."""

import math
import os
import time
from collections.abc import Mapping
from shlex import join, quote

from jobterm.backends import shell
from jobterm.backends.slurm import fields, gate, jobfiles
from jobterm.backends.slurm.editing import fixed_options
from jobterm.backends.slurm.layout import batch_folder, script_path, shell_code
from jobterm.backends.slurm.ledger import manifest
from jobterm.backends.slurm.options import Options, as_arguments, lock_name, one_line
from jobterm.backends.slurm.overrides import export_option
from jobterm.backends.slurm.parts import Part, array_limit, new_name
from jobterm.backends.slurm.plan import Call
from jobterm.backends.slurm.scripts import remote_path
from jobterm.core.job import Job
from jobterm.core.resolve import work_dir


class Calls:
    def __init__(self, cluster: str, environments: Mapping[int, Mapping[str, str]]) -> None:
        self.lines: list[str] = []
        self.files: dict[str, str] = {}  # by absolute path
        self.last_arguments = ""
        self._cluster = cluster
        self._environments = environments
        self._gates: dict[tuple[str, ...], str] = {}

    def add(self, call: Call) -> None:
        part, job = call.part, call.part.lead
        gates = self._add_gates(call)
        # A task that is cancelled before it has a record of its own counts as a success.
        if tasks := fields.folded_ids(
            each for each in call.afterok if "_" in each and each[0] != "$"
        ):
            self.lines.append(f"scontrol update {quote('JobId=' + ','.join(tasks))} Reboot=no >&2")
        self._begin(job, part.name, len(part.jobs))
        self._after("afterok", [*call.afterok, *gates])
        self._after("afterany", list(call.afterany))
        stem = f"{batch_folder(job)}/parts/{part.name}"
        if own := part.stated("dependency"):
            self.files[f"{stem}.own"] = ""
        for more in filter(None, (own, "singleton" if job.spec.lock else "")):
            self.lines.append(f"waits=$waits,{quote(more)}")
        arguments = self._script(part, stem) if job.spec.script else self._command(part, stem)
        self.last_arguments = join(arguments)
        self.lines.append(f"offer {self.last_arguments} || return\nid_{part.name}=$id")
        self.lines += [f"put_behind {each}" for each in call.followers]

    def _begin(self, job: Job, name: str, size: int) -> None:
        self.lines.append(f"begin {quote(batch_folder(job))} {name} {size}")

    def _after(self, kind: str, ids: list[str]) -> None:
        if ids:
            self.lines.append(f"after {kind} {' '.join(ids)}")

    def _command(self, part: Part, stem: str) -> list[str]:
        job, is_array = part.lead, len(part.jobs) > 1
        indices = [str(index) for index in range(len(part.jobs))] if is_array else ["-"]
        self.files[stem] = manifest(part.jobs, indices, self._facts(part))
        launching = self._environments.get(job.batch_id, {})
        self.files[f"{stem}.env"] = jobfiles.command_environment(job, launching)
        self.files[f"{batch_folder(job)}/task.sh"] = shell_code("task")
        for each in part.jobs:
            self.files[script_path(each)] = jobfiles.job_script(each, part.name)
        if is_array:
            self.lines.append(f"array=1 throttle={_throttle(part)}")
        output = "out/%A_%a" if is_array else "out/%j"
        name = (job.step_name or job.name) if is_array else job.label
        own: Options = {"job-name": one_line(name), "output": output, "error": output}
        return [*as_arguments(_options(part, own)), "task.sh", batch_folder(job), part.name]

    def _script(self, part: Part, stem: str) -> list[str]:
        job = part.lead
        logs = {"out": part.stated("output"), "err": part.stated("error")}
        indices = [each.task or "-" for each in part.jobs]
        self.files[stem] = manifest(part.jobs, indices, self._facts(part) | logs)
        variables = jobfiles.script_environment(job, self._environments.get(job.batch_id, {}))
        self.files |= {f"{stem}.env": shell.exports(variables), f"{stem}.script": ""}
        self.lines.append(f"environment=$part.env directory={quote(work_dir(job))}")
        # Slurm does not make a log's folder, and a frozen copy lacks an empty or ignored one.
        start = os.path.join(work_dir(job), part.stated("chdir"))
        folders = {os.path.dirname(os.path.join(start, path)) for path in logs.values() if path}
        if made := sorted(folder for folder in folders if "%" not in folder):
            self.lines.append(f"mkdir -p {join(made)}")
        self.lines.append(f"(umask 077; mkdir -p {join(each.run_dir for each in part.jobs)})")
        options = _options(part, {})
        if job.task:
            options["array"] = fields.spell_ranges(map(int, indices)) + _throttle(part)
        if job.spec.env or job.spec.pass_env or job.params or job.spec.resume_env:
            names = [name for name in variables if name.isidentifier()]
            options["export"] = export_option(part.stated("export"), names)
        return [*as_arguments(options), remote_path(job), *jobfiles.script_arguments(job)]

    def _facts(self, part: Part) -> dict[str, str]:
        facts = {"cluster": self._cluster, **fixed_options(part.lead)}
        return facts | {"held": "yes"} if part.lead.state == "held" else facts

    def _add_gates(self, call: Call) -> list[str]:
        """The batch's gate opens once. A job's own starts looking when the job's turn has come."""
        job = call.part.lead
        first = self._gate(call, gate.gate_test(gate.batch_view(job), job.batch_wait_for), [])
        turn = [*call.afterok, *call.afterany, *first]
        return first + self._gate(call, gate.gate_test(job, job.spec.wait_for), turn)

    def _gate(self, call: Call, test: str, turn: list[str]) -> list[str]:
        job = call.part.lead
        key = (batch_folder(job), test, *turn)
        if test and key not in self._gates:
            name = self._gates[key] = new_name()
            stem = f"{batch_folder(job)}/parts/{gate.PREFIX}{name}"
            self.files |= {stem: manifest((), (), {}), f"{stem}.sh": gate.gate_script(test)}
            self._begin(job, gate.PREFIX + name, 1)
            self._after("afterany", turn)
            options = gate.gate_options({**call.part.directives, **call.part.options})
            options |= {"output": "out/%j", "comment": f"jobterm:{gate.PREFIX}{name}"}
            self.lines.append(
                'if [ -z "$waits" ] && sh "$part.sh" once </dev/null; then id=met\n'
                f'else offer {join(as_arguments(options))} "$part.sh" || return; fi\n'
                f"[ $id != none ] || id=refused-${{part##*/}}\nid_{name}=$id"
            )
        return [f"$id_{self._gates[key]}"] if test else []


def _throttle(part: Part) -> str:
    limit = array_limit(part)
    return f"%{limit}" if limit else ""


def _options(part: Part, own: Options) -> Options:
    """Ours replace a script's own `--comment` and `--dependency`, so those are merged in."""
    job = part.lead
    words = (part.stated("comment"), job.name if job.spec.lock else "")
    comment = f"{one_line(' '.join(filter(None, words)))} jobterm:{part.name}".strip()
    options: Options = {"comment": comment} | own | part.options | {"comment": comment}
    options.pop("dependency", None)
    if job.spec.lock:
        options["job-name"] = lock_name(job)
    if job.state == "held":
        options["hold"] = True
    if (delay := gate.begin_time(job) - time.time()) > 0:  # the cluster's clock and zone may differ
        options["begin"] = f"now+{math.ceil(delay)}"
    return options
