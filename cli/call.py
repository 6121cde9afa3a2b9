"""One run of a verb: its arguments, and what it opens on their behalf."""

from argparse import Namespace
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from jobterm.cli.terminal import complain, say, terminal_prompter
from jobterm.core import clock
from jobterm.core.errors import BadInput
from jobterm.core.job import HERE, LIVE, Site
from jobterm.core.rows import Row
from jobterm.core.units import parse_duration, short_duration
from jobterm.runner.client import let_it_catch_up, revive, upgrade
from jobterm.runner.context import Context

if TYPE_CHECKING:
    from jobterm.actions.view.job_view import JobView


class Call:
    def __init__(self, args: Namespace, tail: Sequence[str]) -> None:
        self.args = args
        self.tail = list(tail)

    @cached_property
    def context(self) -> Context:
        """Open the state, and revive a runner that died."""
        context = Context(terminal_prompter(), warn=complain)
        upgrade(context)
        revive(context)
        return context

    @cached_property
    def view(self) -> "JobView":
        from jobterm.actions.view.job_view import JobView

        let_it_catch_up(self.context)
        return JobView(self.context)

    @cached_property
    def remotes(self) -> list[str]:
        """List the machines that `--remote` names, a pool's members in place of the pool."""
        named = (self.context.config.machines(name) for name in self._named)
        return list(dict.fromkeys(remote for machines in named for remote in machines))

    @cached_property
    def _named(self) -> list[str]:
        """List the values of `--remote`. This machine, typed `local`, is empty."""
        if not self.args.remote:
            return []
        from jobterm.core.files.keys import keys_from_flags, parse_key

        keys = (keys_from_flags({"remote": [name]}) for name in self.args.remote)
        return list(dict.fromkeys(parse_key("remote", each["remote"]) for each in keys))

    @property
    def remote(self) -> str | None:
        """Return the one `--remote`, or None if the flag was not given."""
        if len(self._named) > 1:
            raise BadInput(
                "this command takes one --remote; only the console, ls and gpus take more"
            )
        return self._named[0] if self._named else None

    def sites(self) -> list[Site]:
        """List the sites that the flags name. It may connect, to see what a remote has."""
        if not (self.remotes or self.args.backend):
            return [] if (usual := Site("", self.context.config.local.backend)) == HERE else [usual]
        from jobterm.runner.sites.detect import sites_of

        backend = self.args.backend or ""
        named = (self.context.config.members(name) or [Site(name, "")] for name in self._named)
        machines = [each for members in named for each in members] or [Site("", "")]
        found = (sites_of(self.context, name, own or backend) for name, own in machines)
        return list(dict.fromkeys(site for sites in found for site in sites))

    @property
    def names_jobs(self) -> bool:
        return bool(self.args.jobs) or self.args.where is not None

    def selected(self, *, allow_none: bool = False, anywhere: bool = False) -> list[Row]:
        """Find JOBS that pass `--where`. With `anywhere`, `--remote` is not where they are."""
        from jobterm.actions.lookup import select

        remote = self.remote if len(self._named) < 2 and not anywhere else None
        rows = select(self.view, self.args.jobs, remote, self.args.where)
        if self.args.backend and not (self.args.jobs or anywhere):
            rows = [row for row in rows if row.backend == self.args.backend]
        if self.args.where is not None and not (rows or allow_none):
            raise BadInput(f"no job matches '{self.args.where}'; `jobterm ls --all` lists them")
        return rows

    def selected_one(self) -> Row:
        from jobterm.actions.lookup import only_one

        if len(self.args.jobs) > 1 or len(self._named) > 1:
            raise BadInput("this command takes one job, and at most one --remote")
        return only_one(self.selected(), self.args.where or self.args.jobs[0])

    def selected_one_now(self) -> Row:
        """Find one job, and ask its site how it is."""
        from jobterm.actions.apply import catch_up_with

        row = self.selected_one()
        return self.latest([row])[0] if row.id and catch_up_with(self.context, [row]) else row

    def rows(self, ids: Sequence[int]) -> list[Row]:
        return self.view.rows_of(ids)

    def latest(self, rows: Sequence[Row]) -> list[Row]:
        """Return the same jobs, as they are after an action."""
        return self.view.latest(rows)

    def tell_ages(self, rows: Sequence[Row] | None = None) -> None:
        """Say when each site elsewhere was last polled, or just those where `rows` are live."""
        wanted = {row.site for row in rows or () if row.state in LIVE}
        for status in self.view.sites:
            if rows is None or status.site in wanted:
                age = status.seen and short_duration(clock.now() - status.seen)
                known = f"as of {age} ago" if age else "not polled yet"
                say(f"{status.title}: {known}" + (f". {status.problem}" if status.problem else ""))

    def close(self) -> None:
        if "context" in vars(self):
            self.context.close()


def duration_of(flag: str, text: str) -> float:
    """Read a flag's value as a duration, and name the flag if it is none."""
    try:
        return parse_duration(text)
    except BadInput as error:
        raise BadInput(f"{flag}: {error}") from None
