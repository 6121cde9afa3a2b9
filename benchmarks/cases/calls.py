"""What a launch and a poll ask of a cluster, counted at the cluster."""

import shutil

from benchmarks.cases.cluster import HOST, Login
from benchmarks.report import Line

_COMMANDS = (
    "sbatch squeue sacct scontrol sinfo scancel sacctmgr condor_submit condor_submit_dag condor_q "
    "condor_history condor_status condor_config_val condor_version condor_qedit condor_hold"
)
# Each keeps its jobs waiting.
_SCHEDULERS = {
    "Slurm": ("slurm", "--slurm", "partition=closed"),
    "HTCondor": ("condor", "--condor", "requirements=false"),
}
_FEW = 10


class Counter:
    def __init__(self, account):
        self._account = account
        # bash reads this when sshd hands it a command.
        account.write(".bashrc", '[ -z "$BASH_EXECUTION_STRING" ] || echo trip >>~/counted\n')
        for command in _COMMANDS.split():
            # A scheduler's own daemons are not the client, and have no SSH connection.
            account.wrap(command, '[ -z "$SSH_CLIENT" ] || echo call >>~/counted; real "$@"')

    def during(self, work, *args):
        self._account.run(": >counted")
        work(*args)
        words = self._account.run("cat counted").split()
        return words.count("trip"), words.count("call")


def _launch_and_poll(login, counter, points, backend, *flags):
    # After the first `ls` no poll is due, so the runner adds nothing to the counts.
    jobterm = login.jobterm(f"[remote.{HOST}]\npoll = 3600")
    project = jobterm.room.path / "project"
    project.mkdir()
    where = ("--remote", HOST, "--backend", backend)
    jobterm("ls", *where)
    sweep = ("--cwd", project, "--sweep", f"seed=1..{points}", "--", "echo", "{seed}")
    launch = counter.during(jobterm, "run", *where, *flags, *sweep)
    shutil.rmtree(jobterm.state / "cache/sites")  # which says that no poll is due
    poll = counter.during(jobterm, "ls", *where)
    jobterm.room.close()
    return (*launch, *poll)


def calls(lab):
    """SSH round trips and scheduler calls, for 10 jobs and for 1,000"""
    many, login = lab.size(1000), Login(lab)
    counter = Counter(login.account)
    for title, flags in _SCHEDULERS.items():
        few, ours = (_launch_and_poll(login, counter, size, *flags) for size in (_FEW, many))
        works = (
            f"{counted}, {action} {many:,} {title} jobs"
            for action in ("launching", "polling")
            for counted in ("SSH round trips", "scheduler calls")
        )
        for work, figure, before in zip(works, ours, few, strict=True):
            yield Line(work, "calls", figure, f"{_FEW} jobs", before, 1)
