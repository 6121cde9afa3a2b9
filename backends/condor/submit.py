"""The condor_submit calls of a submission, and the start of the gates that keep its order."""

import os
import re
from collections.abc import Hashable, Mapping, Sequence
from shlex import join, quote

from jobterm.backends import shell
from jobterm.backends.base import Submission
from jobterm.backends.condor import (
    ads,
    commands,
    gate,
    jobfiles,
    shares,
    spool,
    submitfile,
    transfer,
)
from jobterm.backends.condor.commands import Commands
from jobterm.backends.condor.layout import START, deliver, digest, is_spooled, start_scripts
from jobterm.backends.condor.syntax import label, literal
from jobterm.backends.condor.transfer import TransferPaths, paths_for, persistent_top, top
from jobterm.backends.scheduler.calls import UNWANTED, Call, CallBuilder, Part
from jobterm.backends.scheduler.layout import (
    batch_folder,
    batch_key,
    by_folder,
    env_path,
    part_path,
    script_path,
)
from jobterm.backends.scheduler.scripts import remote_path
from jobterm.backends.scheduler.session import Sections, Session
from jobterm.backends.script.sh_files import shell_file
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.job import Job
from jobterm.core.resolve import filled, work_dir
from jobterm.core.schedulers import RUNS_ONCE

_JOBS_PER_CALL = 2000
_UNIFORM = ("universe", "should_transfer_files")  # one cluster has one value of each
# These go through variables, since other users can read a command line.
_PRIVATE = {"arguments": "JOBTERM__ARGUMENTS", "environment": "JOBTERM__ENVIRONMENT"}
_UNANSWERED = re.compile("Failed to connect|find address|timed out|CEDAR:")
_NO_GATE = "HTCondor refused the scheduler-universe job that keeps a batch in order"
_NO_COLLECTOR = (
    "HTCondor's collector does not say whether its machines share files with the submit machine. "
    "If it never will, set `should_transfer_files` in `condor`."
)
# What a pool may demand of every job, and so of the gate.
_CHARGING = r"accounting_group(?:_user)?|(?:\+|my\.)(?:\w*project\w*|\w*group\w*|\w*account\w*)"
_GATE = (
    "# Jobs with JobtermOpen = false wait for the batch's gate: a scheduler-universe job that\n"
    "# opens each one when its order, `after`, `max_parallel` and `wait_for` allow.\n"
)
_SPOOL = "# Each job is submitted with -spool when its turn has come, so this machine must be on.\n"
_AGAIN = 85  # what the starter exits with to be queued again
_GRACE = "30"  # seconds from the signal that stops a job to SIGKILL


def survey(jobs: Sequence[Job], *, spooled: bool) -> str:
    """Write the shell that asks about the pool, and about each user's own submit file."""
    locks = any(job.spec.lock for job in jobs)
    undecided = any(not job.spec.script and transfer.asked_for(job) is None for job in jobs)
    undecided &= not spooled
    files = {_survey_name(job): job for job in jobs if job.spec.script}
    return f"survey_pool '{'1' * locks}' '{'1' * undecided}'\n" + "".join(
        submitfile.survey_lines(job, name, quote(work_dir(job)), quote(remote_path(job)))
        for name, job in files.items()
    )


def is_transferring(session: Session, job: Job) -> bool:
    """Tell whether a command's files would be transferred. The pool is asked if nothing says."""
    asked = session.settings.spool or transfer.asked_for(job)
    if asked is not None:
        return asked
    script = f"{shell_file('submit', __file__)}survey_pool '' 1"
    if "unknown" in (said := session.ask(script, "ask HTCondor")["files"]):
        raise ActionFailed(_NO_COLLECTOR)
    return "apart" in said


def _suffix(job: Job) -> str:
    return submitfile.DAGMAN_FILE if commands.is_dag(job) else ""


def _survey_name(job: Job) -> str:
    return digest(work_dir(job), remote_path(job), repr(commands.passed_through(job)))


class CondorCalls(CallBuilder):
    """Builds condor_submit calls: one cluster for jobs that differ only in commands' values."""

    def __init__(self, session: Session, submission: Submission, survey: Sections | None) -> None:
        super().__init__(session, submission, survey)
        pool = survey or {}
        weight = pool.get("lock", "").strip().rpartition("\n")[2]
        self._lock_weight = weight if weight.replace(".", "").isdigit() else commands.LOCK_WEIGHT
        if "unknown" in pool.get("files", ""):
            raise ActionFailed(_NO_COLLECTOR)
        self._shares_files = "apart" not in pool.get("files", "")
        caps = [int(each) for each in pool.get("limits", "").split() if each.isdecimal()]
        # With half of a cap, the gate fits too, and one part can queue while the last ends.
        halves = [max(1, cap // 2) for cap in (*caps, session.settings.max_submitted) if cap]
        self._part_size = min([_JOBS_PER_CALL, *halves])
        self._path = pool.get("path", "").strip()  # the login PATH, where that shell is not bash
        self._spools = session.settings.spool
        self._flags = ["-spool"] * self._spools
        known = {job.id: job for job in (*submission.peers, *submission.jobs)}
        self._batches = by_folder(known.values())

    def likeness(self, job: Job) -> Hashable:
        # A job may have been stored unchecked, and its value must not become a submit command.
        if problem := commands.refusals(job).get("condor"):
            raise BadInput(problem)
        if job.spec.script:  # its processes go together unless they have been edited apart
            return repr((job.spec, job.params, job.place, job.attempt.number, job.attempt.fresh))
        given = commands.passed_through(job)
        names = (*given, *commands.resources(job), bool(job.spec.lock))
        uniform = tuple(given.get(name) for name in _UNIFORM)
        return names, uniform, job.spec.pass_env, job.place, top(job)

    def part_size(self, job: Job) -> int | None:
        return None if job.spec.script else self._part_size

    def call(self, part: Part) -> Call:
        call = self._script(part) if part.lead.spec.script else self._command(part)
        fixed = commands.fixed_part(commands.passed_through(part.lead))
        facts = {"fixed": fixed, **self._charging(part.lead), **call.facts}
        if self._spools:  # a submit file's retries are HTCondor's own
            facts |= {"spool": "yes"} | ({} if part.lead.spec.script else {RUNS_ONCE: "yes"})
        return call._replace(facts=facts)

    def _is_gated(self, jobs: Sequence[Job]) -> bool:
        return not self._spools and any(map(gate.is_gated, jobs))

    def _marks(self, part: Part, *, closed: bool) -> Commands:
        marks = commands.marks(part.lead, part.name, closed=closed)
        if self._spools:
            del marks["dagman_log"]
        return marks | ({"hold": "true"} if part.lead.state == "held" else {})

    def _job_script(self, job: Job, part: Part, *, away: bool) -> str:
        if self._spools:  # a restart would not find the notes that count its attempts
            job = job._replace(spec=job.spec._replace(retries=0, auto_resume=0))
        return jobfiles.job_script(job, part.name, away=away)

    def _charging(self, job: Job) -> dict[str, str]:
        text = self._surveyed(job)[0] if job.spec.script else ""
        text += "".join(f"\n{name} = {each}" for name, each in commands.passed_through(job).items())
        lines = re.findall(rf"(?im)^[ \t]*((?:{_CHARGING})[ \t]*=.*?)\s*$", text)
        return {"charging": "\n".join(lines)} if lines else {}

    def show(self, parts: Sequence[Part]) -> list[str]:
        heading = [_GATE] * self._is_gated(self.submission.jobs) + [_SPOOL] * self._spools
        return heading + [self._shown(part) for part in parts]

    def _shown(self, part: Part) -> str:
        job = part.lead
        heading = part.heading(job.step_name or job.name)
        if job.spec.script:
            appended = self._appended(part, submitfile.inspect(self.session, job)[1])
            flags = (join(["-append", f"{name} = {value}"]) for name, value in appended.items())
            path = quote(filled(job, job.spec.script))
            if commands.is_dag(job):
                heading += f"\ncondor_submit_dag -no_submit -update_submit {path}"
            words = [f"condor_submit {path}{_suffix(job)}", *flags]
            return f"{heading}\n" + " \\\n  ".join(words) + "\n"
        heading += ", of which 3 are shown" if len(part.jobs) > 3 else ""
        first = Part(part.name, part.jobs[:3])
        carried = self._carried(first)
        text = self._description(first, carried)
        if not self.submission.with_wrapper:
            return f"{heading}\n{text}"
        script = self._job_script(job, part, away=bool(carried))
        return f"{heading}\n{text}\n# The first job's run script:\n{script}"

    def _carried(self, part: Part) -> TransferPaths | None:
        asked = transfer.asked_for(part.lead)
        away = self._spools or (not self._shares_files if asked is None else asked)
        if loads := [each for job in part.jobs if (each := self.submission.shares.get(job.id))]:
            points = [job for share in loads for job in share.jobs]
            return paths_for(points, [*loads[0].peers, *points])
        return paths_for(part.jobs, self._batches[batch_folder(part.lead)]) if away else None

    def _description(self, part: Part, carried: TransferPaths | None) -> str:
        marks = self._marks(part, closed=self._is_gated(part.jobs))
        each = [
            _job_commands(job, part.name, carried, self._lock_weight) | marks for job in part.jobs
        ]
        omit = self.session.settings.omit
        if self._spools:
            each = [own | spool.logs(job) for job, own in zip(part.jobs, each, strict=True)]
            omit += ("stream_output", "stream_error")
        each = [{name: value for name, value in own.items() if name not in omit} for own in each]
        return _queueing([job.attempt.token for job in part.jobs], each)

    def _command(self, part: Part) -> Call:
        lead, name, carried = part.lead, part.name, self._carried(part)
        launching, away = self.launching_environment(lead), bool(carried)
        files = {
            f"{part_path(lead, name)}.sub": self._description(part, carried),
            env_path(lead, name): jobfiles.environment_file(lead, launching, self._path, away=away),
            **{f"{batch_folder(lead)}/{n}": text for n, text in start_scripts().files.items()},
            **{script_path(j): self._job_script(j, part, away=away) for j in part.jobs},
        }
        lines = [join(["offer", "-disable", *self._flags, f"parts/{name}.sub"])]
        if carried:
            files[f"{part_path(lead, name)}.cargo"] = transfer.paths_file(carried)
            lines[:0] = _preparations(part.jobs, carried)
        for worker in part.jobs:
            if share := self.submission.shares.get(worker.id):
                lines[:0] = shares.preparations(worker, share.jobs)
        return Call("\n".join(lines), files, {"transfer": "yes"} if away else {})

    def _appended(self, part: Part, text: str) -> Commands:
        launching = self.launching_environment(part.lead)
        overrides = submitfile.overrides(part.lead, text, launching, self._lock_weight)
        return overrides | submitfile.logs(part.jobs)

    def _script(self, part: Part) -> Call:
        """Submit a user's own file. It queues all its processes; the gate removes the unwanted."""
        lead = part.lead
        text, count = self._surveyed(lead)
        wanted = {int(job.task or 0): job.attempt.token for job in part.jobs}
        partial = len(wanted) < count
        closed = partial or submitfile.is_factory(lead, text) or self._is_gated([lead])
        appended = self._appended(part, text)
        hidden = {each: variable for each, variable in _PRIVATE.items() if each in appended}
        public = appended | {each: f"$ENV({variable})" for each, variable in hidden.items()}
        public |= self._marks(part, closed=closed)
        words = [word for name, value in public.items() for word in ("-append", f"{name}={value}")]
        words += ["-disable", *submitfile.NO_FACTORY] if partial else []
        variables = (
            {} if lead.remote else jobfiles.forwarded(lead, self.launching_environment(lead))
        )
        variables |= {variable: appended[each] for each, variable in hidden.items()}
        lines = [
            _making([job.run_dir for job in part.jobs], private=True),
            _making(
                _output_folders(lead, (self.survey or {})[f"survey {_survey_name(lead)}"], appended)
            ),
            f"environment=$part.env directory={quote(work_dir(lead))}",
            join(["offer", *self._flags, *words, "-file", remote_path(lead) + _suffix(lead)]),
        ]
        facts = {"success": submitfile.success_code(lead, text), "gated": "yes" * closed}
        return Call(
            "\n".join(lines),
            {env_path(lead, part.name): shell.exports(variables)},
            {name: value for name, value in facts.items() if value},
            {str(process): wanted.get(process, UNWANTED) for process in range(count)},
        )

    def _surveyed(self, job: Job) -> tuple[str, int]:
        """Return the text of a job's submit file, and the number of processes that it queues."""
        answer, name = self.survey or {}, _survey_name(job)
        count = len(submitfile.read_survey(answer, name, job).tasks)
        step = (other for other in self._batches[batch_folder(job)] if other.step == job.step)
        if count < (launched := 1 + max(int(other.task or 0) for other in step)):
            raise BadInput(
                f"{job.spec.script} queues {count} jobs there, and {launched} were launched: "
                "check that git does not ignore the files that it lists, and launch it again"
            )
        return answer[f"text {name}"], count


def job_id(part_id: str, index: str) -> str:
    """Name a part's process. Each cluster numbers its own from 0, also those still to come."""
    process = int(index)
    for each in part_id.split(","):
        cluster, _, size = each.partition(":")
        if not size or process < int(size):
            break
        process -= int(size)
    return f"{cluster}.{process}"


def annotate(jobs: Sequence[Job], folder: str) -> list[Job]:
    """Note each job's schedd, and the logs of a user's own file, from `describe_folder`."""
    schedd, _, listing = folder.partition("\n")
    queue, noted = ads.by_id(listing) if jobs else {}, []
    for job in jobs:
        ad = queue.get(job.attempt.scheduler_id, {}) if job.spec.script or is_spooled(job) else {}
        log, stderr = ads.log_paths(ad)
        handle = {**job.attempt.handle, "schedd": schedd}
        noted.append(job.with_attempt(handle=handle, log=log, stderr=stderr))
    return noted


def start_gates(
    session: Session, jobs: Sequence[Job], peers: Sequence[Job], unwanted: Mapping[str, list[str]]
) -> list[tuple[Job, str]]:
    """Start the gate of each batch that needs one.

    Returns the jobs that would wait for ever because the pool refused theirs, and why.
    """
    if opening := spool.opening(jobs, unwanted):
        deliver(session, {}, opening)
    gated = by_folder(filter(gate.is_gated, jobs))
    if not gated:
        return []
    files = {folder: gate.gate_files(folder, [*jobs, *peers]) for folder in gated}
    lines = {folder: gate.removal_order(unwanted[folder]) + gate.START for folder in gated}
    answers = deliver(session, files, lines)
    stuck = []
    for members in gated.values():
        said = answers[f"gate {batch_key(members[0])}"]
        if gate.NOT_STARTED in said and "ERROR" in said and not _UNANSWERED.search(said):
            why = f"{_NO_GATE}: {ads.complaint(said.replace(gate.NOT_STARTED, ''))}"
            stuck += [(job, why) for job in members if job.attempt.scheduler_id]
    return stuck


def _preparations(jobs: Sequence[Job], carried: TransferPaths) -> list[str]:
    """Write the shell that makes ready what HTCondor will carry, and where it brings results."""
    lead = jobs[0]
    packed, persistent = top(lead), persistent_top(lead)
    folders = sorted({each for job in jobs for each in transfer.linked_folders(job, carried)})
    frozen = "frozen" if packed != persistent else ""
    return [
        _making([job.run_dir for job in jobs], private=True),
        _making([f"{persistent}/{path}" for path in carried.folders]),
        *(f"ln -sfn {quote(folder)} {transfer.link(folder)}" for folder in folders),
        join(["pack_project", transfer.archive(lead), packed, frozen, lead.place.root]),
    ]


def _making(folders: Sequence[str], *, private: bool = False) -> str:
    making = f"printf '%s\\0' . {join(folders)} | xargs -0 mkdir -p"
    return f"(umask 077; {making})" if private else making


def _output_folders(job: Job, survey: str, appended: Commands) -> list[str]:
    """List the folders of a submit file's outputs, which HTCondor does not make."""
    paths = list(submitfile.output_paths(survey))
    paths += [path for name, path in appended.items() if name.startswith(("jobterm_log", "output"))]
    folders = {os.path.dirname(os.path.join(work_dir(job), path)) for path in paths}
    return sorted(folder for folder in folders if "$" not in folder)


def _job_commands(job: Job, part: str, carried: TransferPaths | None, lock_weight: str) -> Commands:
    """List the commands that run a job through the starter."""
    given = commands.passed_through(job)
    found = {
        "executable": "/bin/sh",
        "transfer_executable": "false",
        "arguments": f"{start_scripts().name(START)} $(token)",
        "My.JobBatchName": label(job.batch or job.name),
        "My.JobDescription": label(job.label),
        "should_transfer_files": "NO",
        "output": "out/$(token)",
        "error": "out/$(token)",
        "on_exit_remove": f"ExitBySignal =?= true || ExitCode =!= {_AGAIN}",
        "job_max_vacate_time": _GRACE,
        **given,
        **commands.resources(job),
        "requirements": commands.guarded(given.get("requirements", "")),
    }
    if "log" in given:
        found["log"] = os.path.join(literal(work_dir(job, persistent=True)), given["log"])
    if job.spec.lock:
        limits = (given.get("concurrency_limits"), commands.lock(job, lock_weight))
        found["concurrency_limits"] = ",".join(filter(None, limits))
    return found | transfer.transfer_commands(job, part, carried) if carried else found


def _queueing(tokens: Sequence[str], each: Sequence[Commands]) -> str:
    """Write one `queue` statement. A value that differs between the jobs is looked up by token."""
    lines = []
    for number, (name, value) in enumerate(each[0].items()):
        if any(other[name] != value for other in each):
            lines += [
                f"value{number}_{token} = {other[name]}"
                for token, other in zip(tokens, each, strict=True)
            ]
            value = f"$(value{number}_$(token))"
        lines.append(f"{name} = {value}")
    return "\n".join([*lines, "queue token from (", *tokens, ")", ""])
