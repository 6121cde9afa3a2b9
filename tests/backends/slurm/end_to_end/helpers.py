import shlex
import time

from tests.harness import until

REMOTE = ("--remote", "cluster")
ROOT = "job's files"
# Jobs in this partition wait for ever.
NEVER = ("--slurm", "partition=closed")


def connect(jobterm, account, relay, poll=1):
    jobterm.env["JOBTERM_SSH_CONFIG"] = account.ssh_config(relay.ssh_config, jobterm.home.parent)
    jobterm.configure(f"""
        [defaults]
        remote = "cluster"
        [remote.cluster]
        poll = {poll}
        root = "{ROOT}"
    """)


def blocked_on(name):
    """Shell code that runs until the account's home has a file of that name."""
    return f"until [ -e ~/{name} ]; do sleep 0.3; done"


def squeue(account, *fields):
    """The account's live jobs and tasks by id, each as a list of the fields."""
    layout = ":|,".join(["JobArrayID", *fields]) + ":"
    command = f"SLURM_TIME_FORMAT=%s squeue --me --array -h -O {shlex.quote(layout)}"
    lines = account.run(command).splitlines()
    return {line.split("|")[0]: line.split("|")[1:] for line in lines}


def skip_requeue_pause(account):
    """Slurm waits two minutes to restart a job. With no wait at all, the node may reject it."""
    for key, (reason, start) in squeue(account, "Reason", "StartTime").items():
        if reason == "BeginTime" and start.isdigit() and int(start) > time.time() + 30:
            account.run(f"scontrol update JobId={key} StartTime=now+3", check=False)


def listed(jobterm, check):
    """All jobs on the cluster by ref, whoever launched them, once `check` accepts them."""

    def listing():
        return {job["ref"]: job for job in jobterm.json("ls", "--all", *REMOTE, code=None)}

    return until(lambda: check(jobs := listing()) and jobs, listing)


def lines_of(account, path):
    return account.run(f"cat {path}", check=False).splitlines()
