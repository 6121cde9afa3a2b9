"""Starting jobs: claim their GPUs everywhere, start rank 0, then the ranks that need its port."""

import os
import re
from collections.abc import Mapping, Sequence
from shlex import join, quote

from jobterm.backends import shell
from jobterm.backends.base import Submission
from jobterm.backends.environment import forwarded_environment
from jobterm.backends.hosts.calls import Part, Report, by_host, functions, parse_refusals, parts_of
from jobterm.backends.hosts.parallel import Links
from jobterm.backends.script.build import run_script
from jobterm.backends.script.options import Rank, ScriptOptions
from jobterm.backends.transport.files import pack
from jobterm.core import clock
from jobterm.core.config import Config
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.resolve import attempt_dir

_TAKEN = "taken"
# The third word is the address that this connection came in on.
_SSH_ADDRESS = '"$(set -- $SSH_CONNECTION; echo "${3:-$(uname -n)}")"'
# The run script's login shell is bash, which knows nothing of the PATH of another shell's profile.
_PRELUDE = '[ "${SHELL##*/}" = bash ] || PATH=${jobterm_path:-$PATH}\nunset jobterm_path\n'


def can_wait_out(complaint: str) -> bool:
    """Whether a host's complaint is about its disk, which a job waits for and does not fail on."""
    return bool(re.search("No space left|quota exceeded|^[^:]*/starting cannot be", complaint))


class Starter:
    """Starts a submission's jobs. Every step is safe to repeat, so the next finishes a cut one."""

    def __init__(self, links: Links, config: Config, owner: str, submission: Submission) -> None:
        self._links, self._config, self._owner = links, config, owner
        self._environments = submission.environments
        self.jobs = list(submission.jobs)
        self.seen: dict[int, Observation] = {}  # of the jobs that were turned away
        self.reports: dict[str, Report] = {}

    def claim(self) -> None:
        """Claim GPUs, and leave in `jobs` those that got them all, on hosts that all answer."""
        parts = [
            p for job in self.jobs for p in parts_of(job) if job.attempt.gpu_ids or not p.alone
        ]
        calls = [(part, self._claim_call(part)) for part in parts]
        answers = self._links.ask(by_host(calls + [(part, part.call("report")) for part in parts]))
        self._links.raise_own(answers)
        refusals = {part.token: "" for part in parts if part.job.remote in answers.errors}
        for text in answers.text.values():
            refusals |= parse_refusals(text)
        refused = {part.job.id for part in parts if part.token in refusals}
        for job in self.jobs:
            if job.id in refused:
                self._turn_away(job, refusals, answers.reports)
        self.jobs = [job for job in self.jobs if job.id not in refused]
        freed = [part for part in parts if part.job.id in self.seen]
        self._links.ask(by_host((part, part.call("release")) for part in freed))

    def _claim_call(self, part: Part) -> str:
        words = [part.token, self._owner, part.job.id, *part.job.attempt.gpu_ids]
        return join(["claim", *map(str, words)]) if part.job.attempt.gpu_ids else ":"

    def _turn_away(self, job: Job, why: Mapping[str, str], reports: Mapping[str, Report]) -> None:
        """Note why a job got no GPUs, unless it has begun. Rank 0, which starts first, tells."""
        parts = parts_of(job)
        if (first := reports[parts[0].token]).begun or first.script:
            return
        self.seen[job.id] = Observation("queued")
        for part in parts:
            if (said := why.get(part.token)) and said != _TAKEN:
                reason = f"no GPU could be claimed on {part.job.remote} ({said})"
                failure = Observation("failed", f"{reason}; set JOBTERM_CLAIMS there")
                self.seen[job.id] = Observation("queued", reason) if can_wait_out(said) else failure

    def start(self) -> None:
        self._start([(parts_of(job)[0], "") for job in self.jobs])
        later = []
        for first, *others in map(parts_of, self.jobs):
            report = self.reports.get(first.token)
            if report and report.script and (master := report.status.get("master")):
                later += [(part, master) for part in others]
        self._start(later)

    def _start(self, parts: Sequence[tuple[Part, str]]) -> None:
        """Start parts, each given with the address and port of its rank 0, unless it is that."""
        files: dict[str, dict[str, bytes]] = {}
        starts, waits = [], []
        for part, master in parts:
            try:
                own_files = self._files(part)
            except BadInput as error:
                self.seen[part.job.id] = Observation("failed", f"it could not be started ({error})")
                continue
            if part.job.remote not in files:
                starts.append((part, _unpack(part)))
            files.setdefault(part.job.remote, {}).update(own_files)
            starts.append((part, _start_call(part, master)))
            waits.append((part, part.call("await", "pid" if part.alone or master else "master")))
        data = {host: pack(each) for host, each in files.items()}
        answers = self._links.ask(by_host(starts + waits), data, patient=True)
        self._links.raise_own(answers)
        self.reports |= answers.reports

    def _files(self, part: Part) -> dict[str, bytes]:
        job = part.job
        env_file = f"{_inbox(part)}/{part.token}.env"
        address = self._config.remote(job.remote).address
        rank = Rank(
            str(part.rank), quote(part.host_name), quote(address) if address else _SSH_ADDRESS
        )
        options = ScriptOptions(
            login=True,
            env_file=env_file,
            devices=",".join(map(str, job.attempt.gpu_ids)),
            watchdog=True,
            rank=None if part.alone else rank,
            sweep_up=True,
            grace=round(self._config.local.grace),
            last_words=f"{functions('claims')}release {part.token}; rm -f {quote(env_file)}",
        )
        forwarded = forwarded_environment(job, self._environments.get(job.batch_id, {}))
        environment = f"{_PRELUDE}{shell.exports(forwarded)}rm -f {quote(env_file)}\n"
        return {
            f"{part.token}.sh": os.fsencode(run_script(job, options)),
            f"{part.token}.env": os.fsencode(environment),
        }

    def started(self, job: Job) -> Observation | None:
        """Report a job once all its ranks have begun, with boot ids to show a later reboot."""
        reports = [self.reports.get(part.token) for part in parts_of(job)]
        begun = [report for report in reports if report and (report.begun or report.script)]
        if len(begun) < len(reports):
            return None
        handle = {
            "boot": " ".join(report.boot for report in begun),
            "pid": " ".join(report.status.get("pid", str(report.script)) for report in begun),
        }
        return Observation("running", started=clock.now(), handle=handle)


def _inbox(part: Part) -> str:
    """Where scripts and their variables are unpacked on the host."""
    return f"{part.job.place.root}/starting"


def _unpack(part: Part) -> str:
    return f"unpack {quote(_inbox(part))}"


def _start_call(part: Part, master: str) -> str:
    job, number = part.job, part.job.attempt.number
    script = f"{job.run_dir}/run-{number}{'' if part.alone else f'-rank{part.rank}'}.sh"
    top = quote(attempt_dir(job))
    tell = f"(umask 077; mkdir -p {top}; echo {quote(master)} >>{top}/master)\n" if master else ""
    return tell + part.call("start", script, number)
