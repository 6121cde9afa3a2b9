"""The chaos run for packed points, whose workers are killed under them."""

from collections import Counter
from contextlib import ExitStack, closing

from tests.backends.slurm.end_to_end.accounts import Account
from tests.chaos.clients import Clients
from tests.chaos.havoc import Killer, Outages, repeating
from tests.chaos.runs import Report, drain
from tests.testbed.relay import Relay

_POINT = "echo start {id} {attempt} >>~/diary; sleep 0.3; echo end {id} {attempt} >>~/diary"


def packed_run(jobterm, cluster, *, jobs, seed):
    folder, tally = jobterm.home.parent, Counter()
    with ExitStack() as stack:
        account = stack.enter_context(closing(Account(cluster)))
        relay = stack.enter_context(closing(Relay(cluster, folder)))
        (folder / "account").mkdir()
        jobterm.use_cluster(account.ssh_config(relay.ssh_config, folder / "account"))

        def kill_worker(dice):
            if running := account.run("squeue --me -h -t R -o %A").split():
                found = f"grep -lszx SLURM_JOB_ID={dice.choice(running)} /proc/[0-9]*/environ"
                account.run(f"kill -9 $({found} | cut -d/ -f3)", check=False)
                tally["workers killed"] += 1

        flags = ("--remote", "cluster", "--backend", "slurm", "--pack", 3)
        flags += ("--retries", 20, "--auto-resume", 20)
        jobterm("run", *flags, "--sweep", f"n=1..{jobs}", "--shell", "--", _POINT)
        killer = Killer(jobterm, Clients(jobterm, "", tally), tally)
        cut_ssh = Outages(cluster, relay, tally).cut_ssh
        with repeating({kill_worker: 2.5, killer.runner: 6, cut_ssh: 8}, seed):
            drain(jobterm)
        found, diary = jobterm.jobs(), account.run("cat diary")
    tally["points"], tally["points run again"] = jobs, sum(job["attempt"] > 1 for job in found)
    return Report(tally, _faults(found, Counter(diary.splitlines())))


def _faults(jobs, diary):
    faults = [f"'{line}' is there {count} times" for line, count in diary.items() if count > 1]
    for job in jobs:
        if job["state"] != "done" or f"end {job['id']} {job['attempt']}" not in diary:
            said = f"{job['state']} ({job['reason']}) at attempt {job['attempt']}"
            faults.append(f"job {job['id']} is {said}, which its diary does not bear out")
    return faults
