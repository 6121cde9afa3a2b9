"""Taking jobs that exist already into a pool, for `send` and `resume --remote`."""

from collections.abc import Hashable

from jobterm.actions.launch.checks import check_members, checked_values
from jobterm.actions.launch.placing import Placer
from jobterm.actions.launch.pools import PoolPlacer
from jobterm.backends.project.request import Tell
from jobterm.core.errors import BadInput
from jobterm.core.files.specs import keys_of
from jobterm.core.job import Job, Site
from jobterm.core.pools import is_pinned
from jobterm.core.spec import Spec
from jobterm.runner.context import Context
from jobterm.runner.sites.detect import site_for


def destination(context: Context, remote: str, backend: str = "") -> Site:
    """Choose a machine's site. A pool's name stands for itself."""
    is_pool = context.config.members(remote)
    return Site(remote, backend) if is_pool else site_for(context, remote, backend)


class PoolEntrance:
    """Places jobs in one pool, as a launch would have."""

    def __init__(self, context: Context, placer: Placer, pool: Site, tell: Tell) -> None:
        self._context, self._pool, self._tell = context, pool, tell
        self._placer = PoolPlacer(context, placer, tell, offline=False)
        self._specs: dict[str, Spec] = {}  # the placer tells them apart by identity
        self._checked: dict[Hashable, Job] = {}

    def placed(self, job: Job) -> Job:
        """Return the job as it waits in the pool. Raises BadInput if it cannot be there."""
        if job.spec.script or job.spec.hosts:
            raise BadInput("a script, or a job of several hosts, is in no pool: name one machine")
        if is_pinned(job):
            raise BadInput("it goes on from its checkpoint, on one machine: name a member")
        spec, usual = (
            self._specs.setdefault(repr(job.spec), job.spec),
            self._context.config.defaults,
        )
        written = {key: value for key, value in keys_of(spec).items() if usual.get(key) != value}
        job = job._replace(**self._pool._asdict(), spec=spec, pool=None)
        job = self._placer.placed(job, written)
        if (kind := (id(job.pool), checked_values(job))) not in self._checked:
            [self._checked[kind]], notes = check_members(self._context, [job])
            for note in notes:
                self._tell(note)
        return job._replace(pool=self._checked[kind].pool)
