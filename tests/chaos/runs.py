"""The chaos runs: on this machine, over SSH on each backend, and in a pool."""

import random
import time
import uuid
from collections import Counter
from contextlib import ExitStack, closing
from typing import NamedTuple

from jobterm.core.store.store import Store
from jobterm.core.store.table import Table
from tests.backends.condor.end_to_end.account import end_jobs
from tests.backends.hosts.end_to_end.lab import Lab
from tests.backends.slurm.end_to_end.accounts import Account
from tests.chaos.audit import audit
from tests.chaos.clients import Clients
from tests.chaos.havoc import Killer, Outages, repeating
from tests.harness import ENDED
from tests.testbed.relay import Relay

_STALLED_AFTER = 180
_BACKENDS = ("slurm", "condor", "direct")
_POOL = """
pool.lab.remotes = ["local", "a", "b", "c"]
remote.a = { poll = 1, backend = "direct" }
remote.b = { poll = 1, backend = "direct" }
remote.c = { poll = 1, backend = "slurm", defaults = { cpus = 48 } }
"""
_COUNT_REFUSALS = """real "$@" && exit
code=$?
case $* in *--account=capped*) echo >>~/refusals ;; esac
exit $code
"""


class Report(NamedTuple):
    tally: Counter
    faults: list[str]


def direct_run(jobterm, *, jobs, clients, seed):
    jobterm.configure(local="cpus = 8")
    diary, tally = jobterm.write("diary"), Counter()
    users = Clients(jobterm, diary, tally)
    killer = Killer(jobterm, users, tally)
    with repeating({killer.runner: 0.8, killer.client: 0.6, killer.console: 4}, seed):
        users.launch(jobs, clients, seed)
        drain(jobterm)
    waiting = jobterm.write("diary.wait")
    stalls = _unattended(jobterm, users, waiting.unlink, {killer.runner_alone: 2}, seed)
    return _report(jobterm, users, tally, diary.read_text(), stalls)


def scheduled_run(jobterm, cluster, *, jobs, clients, seed, restart_every=None):
    """Restarts reach all who use the test bed, so they come only if asked for."""
    folder, tally = jobterm.home.parent, Counter()
    with ExitStack() as stack:
        account = stack.enter_context(closing(Account(cluster)))
        stack.callback(end_jobs, account)
        relay = stack.enter_context(closing(Relay(cluster, folder)))
        (folder / "account").mkdir()
        jobterm.use_cluster(account.ssh_config(relay.ssh_config, folder / "account"))
        account.wrap("sbatch", _COUNT_REFUSALS)
        backends = (name for name in _BACKENDS if name != "condor" or cluster.has_condor)
        places = [("--remote", "cluster", "--backend", name) for name in backends]
        places.append((*places[0], "--slurm", "account=capped"))
        users = Clients(jobterm, f"{account.home}/diary", tally, places)
        killer, outages = Killer(jobterm, users, tally), Outages(cluster, relay, tally)
        troubles = {killer.runner: 6, killer.client: 4, outages.cut_ssh: 5}
        if restart_every:
            troubles[outages.restart_schedulers] = restart_every
        with repeating(troubles, seed):
            users.launch(jobs, clients, seed)
            drain(jobterm)
        account.run("touch diary.wait")
        troubles = {killer.runner_alone: 6, outages.cut_ssh: 8}
        stalls = _unattended(jobterm, users, lambda: account.run("rm diary.wait"), troubles, seed)
        tally.update(f"on {job['backend']}" for job in jobterm.jobs())
        tally["refusals at the cap"] = len(account.run("cat refusals", check=False))
        return _report(jobterm, users, tally, account.run("cat diary"), stalls)


def pool_run(jobterm, cluster, *, jobs, clients, seed):
    """This machine, two plain hosts and Slurm. All but the first drop out and come back."""
    folder, tally = jobterm.home.parent, Counter()
    with ExitStack() as stack:
        lab = stack.enter_context(closing(Lab(cluster, folder, ("a", "b", "c"))))
        jobterm.env["JOBTERM_SSH_CONFIG"] = str(lab.ssh_config)
        jobterm.configure(_POOL, local="cpus = 2")
        diary = _shared_folder(cluster, folder, stack) / "diary"
        diary.touch()
        diary.chmod(0o666)
        # A lock keeps jobs apart on one machine only.
        users = Clients(jobterm, diary, tally, [("--remote", "lab")], without=["locked"])
        killer = Killer(jobterm, users, tally)
        outages = {Outages(cluster, host.relay, tally).drop_out: 12 for host in lab.hosts.values()}
        with repeating({killer.runner: 10, killer.client: 8, **outages}, seed):
            users.launch(jobs, clients, seed)
            drain(jobterm)
        (waiting := diary.with_suffix(".wait")).touch()
        stalls = _unattended(jobterm, users, waiting.unlink, {killer.runner_alone: 10}, seed)
        tally.update(f"on {job['remote'] or 'local'}" for job in jobterm.jobs() if job["started"])
        stored = (Store(str(jobterm.home)).get(job["id"]) for job in jobterm.jobs())
        tally["taken back from Slurm"] = sum(job.pool.came_back for job in stored)
        return _report(jobterm, users, tally, diary.read_text(), stalls)


def _shared_folder(cluster, folder, stack):
    """Make a folder that has the same path here and in the test bed."""
    link, inside = folder / "shared", f"/srv/chaos-{uuid.uuid4().hex[:12]}"
    cluster.root("install", "-d", "-m", "755", inside, str(folder))
    cluster.root("ln", "-s", inside, str(link))
    stack.callback(cluster.root, "rm", "-r", inside, str(link))
    link.symlink_to(f"{cluster.files}{inside}")
    return link


def _unattended(jobterm, users, let_go, troubles, seed):
    """Launch a backlog, `let_go` its first jobs, and run no command until all have ended.

    Any command would wake the runner, so the store is read directly. Returns the faults.
    """
    users.launch_a_backlog()
    table = Table(Store(str(jobterm.home)))
    fewest, since = float("inf"), time.monotonic()
    for trouble in troubles:  # a short backlog could be over before the first of them
        trouble(random.Random(seed))
    with repeating(troubles, seed):
        let_go()
        while time.monotonic() - since < _STALLED_AFTER:
            table.refresh()
            live = [row.id for row in table.rows.values() if row.state not in ENDED]
            if not live:
                return []
            if len(live) < fewest:
                fewest, since = len(live), time.monotonic()
            time.sleep(0.5)
    return [f"with no command to wake the runner, jobs {live} stood still"]


def drain(jobterm):
    """Until nothing is live, or nothing has ended for minutes: the audit then names the rest."""
    fewest, since = float("inf"), time.monotonic()
    while time.monotonic() - since < _STALLED_AFTER:
        live = [job for job in jobterm.json("ls") if job["state"] not in ENDED]
        if not live:
            return
        if len(live) < fewest:
            fewest, since = len(live), time.monotonic()
        # A client that was killed between `hold` and `release` leaves its job held.
        if held := [job["id"] for job in live if job["state"] == "held"]:
            jobterm("release", *held, code=None)
        time.sleep(1)


def _report(jobterm, users, tally, diary, stalls):
    jobs = jobterm.jobs()
    tally["jobs acknowledged"] = users.acknowledged
    tally["jobs of killed clients that ran unacknowledged"] = len(jobs) - users.acknowledged
    return Report(tally, users.crashes + stalls + audit(users.launches, jobs, diary))
