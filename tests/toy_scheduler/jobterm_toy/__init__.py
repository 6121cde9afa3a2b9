"""Toy, a scheduler with no arrays, no dependencies and no requeueing. `dialect.py` drives it."""

from jobterm.core.schedulers import Scheduler

TOY = Scheduler(
    title="Toy",
    command="toy",
    dialect="jobterm_toy.dialect:Toy",
    job_variable="TOY_JOB_ID",
    keeps_order=False,
)
