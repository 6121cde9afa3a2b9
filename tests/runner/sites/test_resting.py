"""The load on a real scheduler over an hour of the movable clock."""

import threading
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from jobterm.actions.view.job_view import JobView
from jobterm.core.job import Site
from jobterm.core.policy.order import Order
from jobterm.runner.live_jobs import live_table
from jobterm.runner.pollers import Poller
from jobterm.runner.sites.poll import poll_site
from jobterm.runner.sites.poll_cache import read_poll_cache
from jobterm.runner.wait_for import ConditionWatches
from tests.backends.condor.end_to_end.account import condor_account
from tests.backends.slurm.end_to_end.accounts import Account
from tests.backends.slurm.end_to_end.helpers import blocked_on, connect, lines_of
from tests.harness import until

CLIENTS = {
    "slurm": ("squeue", "sacct", "scontrol", "sinfo", "sacctmgr"),
    "condor": ("condor_q", "condor_history", "condor_status", "condor_tail"),
}
FOREIGN = {
    "slurm": "sbatch -H --wrap true",
    "condor": "echo queue | condor_submit executable=/bin/true hold=true",
}


@pytest.fixture(params=CLIENTS)
def site(request, cluster, jobterm, relay):
    slurm = request.param == "slurm"
    with closing(Account(cluster)) if slurm else contextmanager(condor_account)(cluster) as account:
        connect(jobterm, account, relay, poll=30)
        yield Site("cluster", request.param), account


def test_an_idle_hour_costs_at_most_forty_calls_and_a_look_is_answered_at_once(
    site, jobterm, clock, context
):
    site, account = site
    jobterm.sh(blocked_on("go"), "--backend", site.backend)
    jobterm.kill_all()  # the poller below stands in for the runner's, so that it can be stepped
    until(lambda: poll_site(context, site, force=True) and context.store.get(1).state == "running")
    for command in CLIENTS[site.backend]:
        account.wrap(command, f'echo {command} >>~/calls; real "$@"')
    rang = threading.Event()
    poller = Poller(context, site, ConditionWatches(context), SimpleNamespace(ring=rang.set))
    poller.update(Order(live_table(context).rows), wanted=True)

    def after(seconds):
        """Let the time pass, and return when the site was last polled."""
        clock.advance(seconds)
        for _ in range(2):  # the first round may have begun before
            rang.clear()
            until(lambda: poller.nudge() or rang.wait(0.05))
        return poller.status.tried

    try:
        polls = sorted({after(31) for _ in range(117)})
        assert len(lines_of(account, "calls")) <= 40
        assert 300 < polls[-1] - polls[-2] < 480

        account.run(FOREIGN[site.backend])
        assert not poll_site(context, site).partial
        assert len(read_poll_cache(context, site, others=True).others) == 1

        view = JobView(context)
        assert len({(view.refresh(), after(31))[1] for _ in range(4)}) == 4
    finally:
        poller.update(Order({}), wanted=False)
        until(poller.has_left)
