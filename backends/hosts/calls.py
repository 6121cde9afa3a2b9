"""Shell calls about ranks, and reading their answers. A job on one host is a single rank."""

from collections.abc import Iterable, Mapping
from shlex import join
from typing import NamedTuple

from jobterm.backends.script.ranks import rank_token
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.script.status import parse_status
from jobterm.core.job import Job
from jobterm.core.resolve import attempt_dir, on_rank


class Part(NamedTuple):
    """What one host runs of a job."""

    job: Job  # with that host's remote and paths
    rank: int

    @property
    def alone(self) -> bool:
        return self.job.spec.node_count == 1

    @property
    def token(self) -> str:
        own = self.job.attempt.token
        return own if self.alone else rank_token(own, self.rank)

    @property
    def host_name(self) -> str:
        return self.job.remote.replace("/", "_")

    @property
    def folder(self) -> str:
        top = attempt_dir(self.job)
        return top if self.alone else f"{top}/{self.host_name}-rank{self.rank}"

    def call(self, function: str, *more: object) -> str:
        return join([function, self.token, self.folder, *map(str, more)])


class Report(NamedTuple):
    script: int  # its pid while it lives
    stray: int  # a process that has outlived a killed script
    begun: bool
    status: Mapping[str, str]
    boot: str  # the host's, now
    lead: float  # how far the host's clock is ahead of this machine's


def parts_of(job: Job) -> list[Part]:
    return [Part(on_rank(job, rank), rank) for rank in range(len(job.spec.hosts) or 1)]


def by_host(calls: Iterable[tuple[Part, str]]) -> dict[str, str]:
    """Join calls into one script for each host."""
    lines: dict[str, list[str]] = {}
    for part, line in calls:
        lines.setdefault(part.job.remote, []).append(line)
    start = shell_file("processes") + functions("needs", "claims", "attempts") + "begin_report\n"
    return {host: start + "\n".join([*each, ":"]) for host, each in lines.items()}


def functions(*names: str) -> str:
    return "".join(shell_file(name, __file__) for name in names)


def parse_reports(answer: str, received: float) -> dict[str, Report]:
    """Read a host's reports, by token."""
    head, *records = answer.split("\x1e")
    boot, clock = head.split()[:2]
    lead = seconds(clock) - received
    reports = {}
    for record in records:
        facts, _, text = record.partition("\n")
        token, script, stray, begun = facts.split()
        reports[token] = Report(
            int(script), int(stray), begun == "1", parse_status(text), boot, lead
        )
    return reports


def parse_refusals(answer: str) -> dict[str, str]:
    """Read, by token, why `claim` gave it no GPU."""
    _, *lines = answer.partition("\x1e")[0].splitlines()
    return {token: why for token, _, why in (line.partition(" ") for line in lines)}


def seconds(clock: str) -> float:
    """Read the output of `date +%s.%N`, whose second half not every `date` knows."""
    whole, _, fraction = clock.partition(".")
    return float(f"{whole if whole.isdecimal() else 0}.{fraction if fraction.isdecimal() else 0}")
