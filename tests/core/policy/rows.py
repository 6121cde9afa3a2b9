from jobterm.core.job import Attempt, Job
from jobterm.core.machine import Gpu, Machine
from jobterm.core.rows import row_of
from jobterm.core.spec import Spec

MACHINE = Machine("box", 2, 8192, tuple(Gpu(n, "card", "", 24000, 0) for n in range(2)))


def rows(*jobs):
    """Each job is a dict of Row fields. By default they are the steps of one batch."""
    blank = Job(machine="here", batch_id=1, spec=Spec(("true",)), attempts=(Attempt(),))
    made = [
        row_of(blank._replace(id=n, queue_order=n, step=n - 1, name=f"j{n}"))._replace(**fields)
        for n, fields in enumerate(jobs, 1)
    ]
    return {row.id: row for row in made}
