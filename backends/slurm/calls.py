"""A plan as shell lines for `sh/submit.sh`, and the files that they need."""

import os
from collections.abc import Mapping, Sequence
from shlex import join, quote

from jobterm.backends import shell
from jobterm.backends.scheduler.fates import SubmitResults
from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.slurm import fields, gate, jobfiles
from jobterm.backends.slurm.arguments import own_dependencies, sbatch_arguments, throttle
from jobterm.backends.slurm.editing import option_facts
from jobterm.backends.slurm.layout import script_path, task_script
from jobterm.backends.slurm.ledger import manifest
from jobterm.backends.slurm.options import as_arguments
from jobterm.backends.slurm.parts import Part, new_name
from jobterm.backends.slurm.plan import Call
from jobterm.core.observation import Observation
from jobterm.core.resolve import work_dir

_UNBUFFERED = 'export PYTHONUNBUFFERED="${PYTHONUNBUFFERED-1}"\n'  # or a log stays empty
_CAPPED_BY = ("account", "qos", "partition")  # what a limit on queued jobs can belong to
_CANNOT_JOIN = Observation(
    "failed",
    "its own --dependency uses `?` (any of), which Slurm cannot join with the order, `after`, "
    "`lock` or `wait_for` of its batch: launch it alone",
)


def _cannot_join(call: Call) -> bool:
    job = call.part.lead
    ours = call.afterok or call.afterany or job.spec.lock or job.spec.wait_for or job.batch_wait_for
    return bool(ours) and "?" in call.part.stated("dependency")


class Calls:
    def __init__(
        self, calls: Sequence[Call], cluster: str, environments: Mapping[int, Mapping[str, str]]
    ) -> None:
        self.lines: list[str] = []
        self.files: dict[str, str] = {}  # by absolute path
        self.refused: SubmitResults = {}
        self._cluster = cluster
        self._environments = environments
        self._gates: dict[tuple[str, ...], str] = {}
        self._caps: dict[tuple[str, ...], int] = {}
        for call in calls:
            if _cannot_join(call):
                self._refuse(call.part)
            else:
                self._add(call)

    def _refuse(self, part: Part) -> None:
        self.refused |= {job.id: _CANNOT_JOIN for job in part.jobs}
        self.lines.append(f"id_{part.name}=none")

    def _add(self, call: Call) -> None:
        part, job = call.part, call.part.lead
        gates = self._add_gates(call)
        self._split_off([each for each in call.afterok if "_" in each and each[0] != "$"])
        self._begin(part, part.name, len(part.jobs))
        self._after("afterok", [*call.afterok, *gates])
        self._after("afterany", call.afterany)
        stem = f"{batch_folder(job)}/parts/{part.name}"
        if part.stated("dependency"):
            self.files[f"{stem}.own"] = ""
        self.lines += [f"waits=$waits,{quote(each)}" for each in own_dependencies(part)]
        arguments = self._script(part, stem) if job.spec.script else self._command(part, stem)
        self.lines.append(f"offer {join(arguments)} || return\nid_{part.name}=$id")
        self.lines += [f"put_behind {each}" for each in call.followers]

    def _split_off(self, tasks: Sequence[str]) -> None:
        """Any update gives a waiting task a record of its own. Without one, `afterok` would take
        its cancelling for a success."""
        if tasks:
            ids = ",".join(fields.folded_ids(tasks))
            self.lines.append(f"scontrol update {quote('JobId=' + ids)} Reboot=no")

    def _begin(self, part: Part, name: str, size: int) -> None:
        cap = self._caps.setdefault(tuple(map(part.stated, _CAPPED_BY)), len(self._caps))
        self.lines.append(f"begin {quote(batch_folder(part.lead))} {name} {size} {cap}")

    def _after(self, kind: str, ids: Sequence[str]) -> None:
        if ids:
            self.lines.append(f"after {kind} {' '.join(ids)}")

    def _command(self, part: Part, stem: str) -> list[str]:
        job, is_array = part.lead, len(part.jobs) > 1
        indices = [str(index) for index in range(len(part.jobs))] if is_array else ["-"]
        self.files[stem] = manifest(part.jobs, indices, self._facts(part))
        launching = self._environments.get(job.batch_id, {})
        self.files[f"{stem}.env"] = jobfiles.command_environment(job, launching)
        for name, text in task_script().files.items():
            self.files[f"{batch_folder(job)}/{name}"] = text
        for each in part.jobs:
            self.files[script_path(each)] = jobfiles.job_script(each, part.name)
        if is_array:
            self.lines.append(f"array=1 throttle={throttle(part)}")
        return sbatch_arguments(part)

    def _script(self, part: Part, stem: str) -> list[str]:
        job = part.lead
        logs = {"out": part.stated("output"), "err": part.stated("error")}
        indices = [each.task or "-" for each in part.jobs]
        self.files[stem] = manifest(part.jobs, indices, self._facts(part) | logs)
        variables = jobfiles.script_environment(job, self._environments.get(job.batch_id, {}))
        self.files |= {f"{stem}.env": shell.exports(variables) + _UNBUFFERED, f"{stem}.script": ""}
        self.lines.append(f"environment=$part.env directory={quote(work_dir(job))}")
        # Slurm does not make a log's folder, and a frozen copy lacks an empty or ignored one.
        start = os.path.join(work_dir(job), part.stated("chdir"))
        folders = {os.path.dirname(os.path.join(start, path)) for path in logs.values() if path}
        if made := sorted(folder for folder in folders if "%" not in folder):
            self.lines.append(f"mkdir -p {join(made)}")
        self.lines.append(f"(umask 077; mkdir -p {join(each.run_dir for each in part.jobs)})")
        return sbatch_arguments(part, variables)

    def _facts(self, part: Part) -> dict[str, str]:
        facts = {"cluster": self._cluster, **option_facts(part.lead)}
        return facts | {"held": "yes"} if part.lead.state == "held" else facts

    def _add_gates(self, call: Call) -> list[str]:
        """The batch's gate opens once. A job's own starts looking when the job's turn has come."""
        of_the_batch, own = gate.tests(call.part.lead)
        first = self._gate(call, of_the_batch, [])
        return first + self._gate(call, own, [*call.afterok, *call.afterany, *first])

    def _gate(self, call: Call, test: str, turn: list[str]) -> list[str]:
        job = call.part.lead
        key = (batch_folder(job), test, *turn)
        if test and key not in self._gates:
            name = self._gates[key] = new_name()
            stem = f"{batch_folder(job)}/parts/{gate.PREFIX}{name}"
            self.files |= {stem: manifest((), (), {}), f"{stem}.sh": gate.gate_script(test)}
            self._begin(call.part, gate.PREFIX + name, 1)
            self._after("afterany", turn)
            stated = {**call.part.directives, **call.part.options}
            options = gate.gate_options(stated)
            options |= {"output": "out/%j", "comment": f"jobterm:{gate.PREFIX}{name}"}
            place = as_arguments(gate.gate_place(stated))
            arguments = join([str(len(place)), *place, *as_arguments(options)])
            self.lines.append(
                'if [ -z "$waits" ] && sh "$part.sh" once </dev/null; then id=met\n'
                f'else offer_gate {arguments} "$part.sh" || return; fi\n'
                f"[ $id != none ] || id=refused-${{part##*/}}\nid_{name}=$id"
            )
        return [f"$id_{self._gates[key]}"] if test else []
