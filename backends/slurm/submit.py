"""The sbatch calls of a submission."""

import math
import os
import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from shlex import join, quote
from typing import NamedTuple

from jobterm.backends import shell
from jobterm.backends.base import Submission
from jobterm.backends.scheduler.calls import Call, CallBuilder, Part, SubmitResults, new_name
from jobterm.backends.scheduler.layout import (
    batch_folder,
    env_path,
    library_path,
    part_path,
    script_path,
)
from jobterm.backends.scheduler.scripts import remote_path, script_arguments, script_variables
from jobterm.backends.scheduler.session import Sections, Session
from jobterm.backends.script.library import library_text
from jobterm.backends.slurm import fields, jobfiles, plan, scripts, wait_job
from jobterm.backends.slurm.directives import Directives
from jobterm.backends.slurm.options import (
    Options,
    as_arguments,
    command_options,
    lock_name,
    option_facts,
)
from jobterm.backends.slurm.records import parse_settings
from jobterm.backends.slurm.site import for_site
from jobterm.core import clock
from jobterm.core.errors import BadInput
from jobterm.core.graph import edge_key, named_ids
from jobterm.core.job import Job
from jobterm.core.resolve import filled, work_dir
from jobterm.core.text import short_line, spelled_ids

_UNBUFFERED = 'export PYTHONUNBUFFERED="${PYTHONUNBUFFERED-1}"\n'  # or a log stays empty
_BASH_ENV = 'export jobterm_bash_env="${{BASH_ENV-}}" BASH_ENV={}\n'
_THEN_OWN_BASH_ENV = """BASH_ENV=${jobterm_bash_env-}; unset jobterm_bash_env
[ ! -r "$BASH_ENV" ] || . "$BASH_ENV"
"""
_LIMITED_BY = ("account", "qos", "partition")  # what a limit on queued jobs can belong to
_CANNOT_JOIN = (
    "its own --dependency uses `?` (any of), which Slurm cannot join with the order, `after`, "
    "`lock` or `wait_for` of its batch: launch it alone"
)


class _Request(NamedTuple):
    """What a job asks of sbatch."""

    options: Options
    directives: Directives  # of a user's own script
    omit: Sequence[str] = ()  # options that the site refuses

    def stated(self, option: str) -> str:
        """Return what the user gave for an option, in `slurm` or in their script."""
        return str(self.options.get(option, self.directives.get(option, "")))


class SbatchCalls(CallBuilder):
    """Builds sbatch calls: one array for jobs that ask for the same and wait for the same."""

    def __init__(self, session: Session, submission: Submission, survey: Sections | None) -> None:
        super().__init__(session, submission, survey)
        self._settings = parse_settings(survey["settings"]) if survey else {}
        self._named: dict[int, tuple[int, ...]] = {}  # by job: the awaited sets that it is in
        for number, ids in enumerate(set(map(named_ids, submission.jobs))):
            self._named.update((each, (*self._named.get(each, ()), number)) for each in ids)
        self._directives: dict[tuple[str, int, int], Directives] = {}
        self._waits: dict[str, plan.Call] = {}  # by part
        self._wait_jobs: dict[tuple[str, ...], str] = {}

    def likeness(self, job: Job) -> Hashable:
        spec = job.spec
        return (
            tuple(self._request(job).options.items()),
            (edge_key(job), self._named.get(job.id)),
            (filled(job, spec.lock), spec.max_parallel, spec.pass_env),
            (wait_job.begin_time(job), wait_job.tests(job)),
            _script_likeness(job) if spec.script else (),
        )

    def part_size(self, job: Job) -> int | None:
        size = fields.whole(self._settings.get("MaxArraySize", "1001"))
        parameters = self._settings.get("SchedulerParameters", "")
        if tasks := re.search(r"max_array_tasks=([0-9]+)", parameters):
            size = min(size, int(tasks[1]))
        return None if job.spec.script else max(size * self.session.settings.arrays, 1)

    def may_depend_on(self, peer: Job) -> bool:
        """Tell whether Slurm has the peer, so that its state is asked first.

        22.05 runs a job whose `afterok` names a forgotten failure.
        """
        return plan.with_slurm(peer)

    def arrange(self, parts: list[Part], peers: Sequence[Job]) -> tuple[list[Part], SubmitResults]:
        calls, kept = plan.make_plan(parts, peers)
        self._waits = {call.part.name: call for call in calls}
        return [call.part for call in calls], kept

    def call(self, part: Part) -> Call:
        job, waits, request = part.lead, self._waits[part.name], self._request(part.lead)
        ours = waits.afterok or waits.afterany or job.spec.lock or job.spec.wait_for
        if (ours or job.batch_wait_for) and "?" in request.stated("dependency"):
            raise BadInput(_CANNOT_JOIN)
        # The batch's condition is met once. A job's own is looked at when the job's turn has come.
        helpers: list[tuple[str, Call]] = []
        of_the_batch, own = wait_job.tests(job)
        first = self._wait_job(job, of_the_batch, [], helpers)
        second = self._wait_job(job, own, [*waits.afterok, *waits.afterany, *first], helpers)
        body = self._script(part, request) if job.spec.script else self._command(part, request)
        lines = [
            "waits=",
            *_split_off([each for each in waits.afterok if "_" in each and each[0] != "$"]),
            " ".join(["after afterok", *waits.afterok, *first, *second]),
            " ".join(["after afterany", *waits.afterany]),
            *(f"waits=$waits,{quote(each)}" for each in _own_dependencies(job, request)),
            body.script,
            *(f"put_behind {each}" for each in waits.followers),
        ]
        flags = {f"{part_path(job, part.name)}.own": ""} if request.stated("dependency") else {}
        facts = {"cluster": self._settings.get("ClusterName", ""), **option_facts(job)}
        quota = tuple(map(request.stated, _LIMITED_BY))
        files, facts = {**body.files, **flags}, {**facts, **body.facts}
        return Call("\n".join(lines), files, facts, body.tokens, quota, helpers, body.scripts)

    def show(self, parts: Sequence[Part]) -> list[str]:
        labels = {f"$id_{part.name}": f"<{_title(part)}>" for part in parts}
        return [self._shown(part, labels) for part in parts]

    def _request(self, job: Job) -> _Request:
        (options, directives, _), settings = self._asked(job), self.session.settings
        return _Request(for_site(options, directives, settings), directives, settings.omit)

    def _asked(self, job: Job) -> _Request:
        if not job.spec.script:
            return _Request(command_options(job), {})
        step = (remote_path(job), job.batch_id, job.step)
        if step not in self._directives:
            self._directives[step] = (
                scripts.surveyed_directives(job, self.survey)
                if self.survey
                else scripts.local_directives(job, self.session)
            )
        directives = self._directives[step]
        return _Request(scripts.script_options(job, directives), directives)

    def _command(self, part: Part, request: _Request) -> Call:
        job, folder = part.lead, batch_folder(part.lead)
        environment = jobfiles.command_environment(job, self.launching_environment(job))
        library = library_path(job)
        files = {
            env_path(job, part.name): environment,
            library: library_text(),
            **{f"{folder}/{name}": text for name, text in jobfiles.task_script().files.items()},
        }
        own = ((script_path(j), jobfiles.job_script(j, part.name, library)) for j in part.jobs)
        offer = f"offer {join(_arguments(part, request))}"
        if len(part.jobs) == 1:
            return Call(offer, files, tokens={"-": job.attempt.token}, scripts=own)
        return Call(f"divisible=1 throttle={_throttle(job, request)}\n{offer}", files, scripts=own)

    def _script(self, part: Part, request: _Request) -> Call:
        job = part.lead
        variables = jobfiles.script_environment(job, self.launching_environment(job))
        files = {
            env_path(job, part.name): shell.exports(variables) + _UNBUFFERED,
            f"{part_path(job, part.name)}.script": "",
        }
        facts = {"folder": os.path.join(work_dir(job), request.stated("chdir")).rstrip("/")}
        facts["name"] = str(_options(part, request).get("job-name", request.stated("job-name")))
        facts["name"] = facts["name"] or os.path.basename(remote_path(job))
        if job.task and self.survey:
            text = scripts.surveyed_text(job, self.survey)
            whole = scripts.whole_array(request.stated("array"))
            if not re.match(r"#!.*\bbash\b", text):
                facts |= _misleading_variable(whole, text)
            elif len(part.jobs) < int(whole["SLURM_ARRAY_TASK_COUNT"]):
                # Slurm sets these last, so only a file that bash reads as it starts can mend them.
                path = f"{part_path(job, part.name)}.array"
                files[path] = shell.exports(whole) + _THEN_OWN_BASH_ENV
                files[env_path(job, part.name)] += _BASH_ENV.format(quote(path))
                variables |= dict.fromkeys(("BASH_ENV", "jobterm_bash_env"), "")
        # Slurm does not make a log's folder, and a frozen copy lacks an empty or ignored one.
        logs = {"out": request.stated("output"), "err": request.stated("error")}
        start = facts["folder"]
        folders = {os.path.dirname(os.path.join(start, path)) for path in logs.values() if path}
        lines = [
            f"environment=$part.env directory={quote(work_dir(job))}",
            "login_functions" if job.remote else "",
            f"mkdir -p . {join(sorted(folder for folder in folders if '%' not in folder))}",
            f"(umask 077; mkdir -p {join(each.run_dir for each in part.jobs)})",
            f"offer {join(_arguments(part, request, variables))}",
        ]
        tokens = {each.task or "-": each.attempt.token for each in part.jobs}
        return Call("\n".join(lines), files, logs | facts, tokens)

    def _wait_job(
        self, job: Job, test: str, turn: Sequence[str], helpers: list[tuple[str, Call]]
    ) -> list[str]:
        """Name the job that ends when a test holds, and add it to `helpers` if it is new."""
        key = (batch_folder(job), test, *turn)
        if test and key not in self._wait_jobs:
            name = self._wait_jobs[key] = wait_job.PREFIX + new_name()
            request = self._request(job)
            stated = {**request.directives, **request.options}
            options = wait_job.options(stated) | {"output": "out/%j", "comment": f"jobterm:{name}"}
            options = {key: value for key, value in options.items() if key not in request.omit}
            place = as_arguments(wait_job.place(stated))
            offer = join(["offer_wait_job", str(len(place)), *place, *as_arguments(options)])
            files = {f"{part_path(job, name)}.sh": wait_job.script(test)}
            helpers.append((name, Call(f"waits=\nafter afterany {' '.join(turn)}\n{offer}", files)))
        return [f"$id_{self._wait_jobs[key].replace('-', '_')}"] if test else []

    def _shown(self, part: Part, labels: Mapping[str, str]) -> str:
        job, count = part.lead, len(part.jobs)
        planned, request = self._waits[part.name], self._request(job)
        tests = [short_line(test) for test in wait_job.tests(job) if test]
        waits = [f"afterok:{labels.get(each, each)}" for each in planned.afterok]
        waits += ["afterok:<wait_for>" for _ in tests]
        waits += [f"afterany:{labels.get(each, each)}" for each in planned.afterany]
        waits += _own_dependencies(job, request)
        words = ["sbatch"]
        if count > 1 and not job.spec.script:
            words.append(f"--array=0-{count - 1}{_throttle(job, request)}")
        if waits:
            words += [f"--dependency={','.join(waits)}", "--kill-on-invalid-dep=yes"]
        lines = [
            part.heading(_title(part)),
            *(f"# First, a one-CPU job that ends when this holds: {test}" for test in tests),
            join([*words, *_arguments(part, request)]),
        ]
        if self.submission.with_wrapper and not job.spec.script:
            heading = "The run script" if count == 1 else "The run script of the first"
            lines += [f"\n# {heading}:", jobfiles.job_script(job, part.name)]
        return "\n".join(lines) + "\n"


def _script_likeness(job: Job) -> Hashable:
    """Return what is equal for the tasks of a script's own array, which alone share a call."""
    if not job.task:
        return job.id
    return remote_path(job), tuple(script_variables(job).items()), tuple(script_arguments(job))


def _misleading_variable(whole: Mapping[str, str], script: str) -> dict[str, str]:
    """Note, for `resume`, a variable in the script that depends on which tasks are submitted."""
    name = next((name for name in whole if name in script), "")
    return {"array_variable": name, "array_size": whole["SLURM_ARRAY_TASK_COUNT"]} if name else {}


def _title(part: Part) -> str:
    return re.sub(r"[^\w.-]+", "-", part.lead.step_name or part.lead.name)


def _split_off(tasks: Sequence[str]) -> list[str]:
    """Give waiting tasks records of their own, as any update does.

    Without one, `afterok` would take a task's cancelling for a success.
    """
    ids = ",".join(fields.folded_ids(tasks))
    return [f"scontrol update {quote('JobId=' + ids)} Reboot=no"] if tasks else []


def _arguments(part: Part, request: _Request, exported: Collection[str] = ()) -> list[str]:
    """Build sbatch's command line, less what is known only as the call is made.

    `exported` names the variables that must get past a script's own `--export`.
    """
    job, spec = part.lead, part.lead.spec
    if not spec.script:
        is_array = len(part.jobs) > 1
        output = "out/%A_%a" if is_array else "out/%j"
        name = (job.step_name or job.name) if is_array else job.label
        own: Options = {"job-name": short_line(name), "output": output, "error": output}
        starter = [jobfiles.task_script().name("task.sh"), batch_folder(job), part.name]
        return [*as_arguments(own | _options(part, request)), *starter]
    options = _options(part, request)
    if job.task:
        tasks = spelled_ids(int(each.task) for each in part.jobs)
        options["array"] = tasks + _throttle(job, request)
    adds = spec.env or spec.pass_env or job.params or spec.resume_env
    if (adds or "jobterm_bash_env" in exported) and "export" not in request.omit:
        names = [name for name in exported if name.isidentifier()]
        options["export"] = scripts.export_option(request.stated("export"), names)
    return [*as_arguments(options), remote_path(job), *script_arguments(job)]


def _options(part: Part, request: _Request) -> Options:
    job = part.lead
    words = (request.stated("comment"), job.name if job.spec.lock else "")
    comment = f"{short_line(' '.join(filter(None, words)))} jobterm:{part.name}".strip()
    options = request.options | {"comment": comment}
    options.pop("dependency", None)
    if job.spec.lock:
        options["job-name"] = lock_name(job)
    if job.state == "held":
        options["hold"] = True
    delay = wait_job.begin_time(job) - clock.now()  # the cluster's clock and zone may differ
    if delay > 0:
        options["begin"] = f"now+{math.ceil(delay)}"
    return options


def _throttle(job: Job, request: _Request) -> str:
    """Return the `%N` of an array that may run only so many tasks at once."""
    spec = job.spec
    own = re.search("%([0-9]+)", request.stated("array"))
    limit = 1 if spec.lock else spec.max_parallel or (own and own[1])
    return f"%{limit}" if limit else ""


def _own_dependencies(job: Job, request: _Request) -> list[str]:
    """List what must be merged into our `--dependency`, which replaces a script's own."""
    return list(filter(None, (request.stated("dependency"), job.spec.lock and "singleton")))
