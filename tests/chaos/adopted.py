"""The chaos run for two machines that keep taking the same jobs from each other."""

import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial

from tests.backends.slurm.end_to_end.accounts import Account
from tests.chaos.havoc import Outages, kill_runner, repeating
from tests.chaos.runs import Report
from tests.harness import Jobterm
from tests.testbed.relay import Relay

_ATTEMPTS = 5
# Each fails until its last, so that it has to be submitted again by whichever machine has it then.
_JOB = f"echo {{id}} {{attempt}} >>~/diary; [ {{attempt}} -ge {_ATTEMPTS} ]"
_IN_A_BATCH = 10
_STALLED_AFTER = 300


def adopted_run(jobterm, cluster, *, jobs, seed):
    folder, tally = jobterm.home.parent, Counter()
    with ExitStack() as stack:
        account = stack.enter_context(closing(Account(cluster)))
        relay = stack.enter_context(closing(Relay(cluster, folder)))
        for name in ("account", "second"):
            (folder / name).mkdir()
        machines = [jobterm, stack.enter_context(closing(Jobterm(folder / "second")))]
        for machine in machines:
            machine.use_cluster(account.ssh_config(relay.ssh_config, folder / "account"))
        where = ("--remote", "cluster", "--backend", "slurm")
        names = [f"batch{number}" for number in range(jobs // _IN_A_BATCH)]
        for number, name in enumerate(names):
            # The cap on queued jobs keeps some with jobterm, to be handed over later.
            flags = ("--name", name, "--account", "capped") if number % 2 else ("--name", name)
            jobterm("run", *where, *flags, "--sweep", f"n=1..{_IN_A_BATCH}", "--shell", "--", _JOB)

        def adopt(machine, dice):
            """Both machines do so, often at the same moment and for the same batches."""
            some = dice.sample(names, dice.randint(0, len(names) // 2))  # none means all
            said = machine("adopt", *where, *some, code=None).stderr
            tally["adoptions"] += said.count("Adopted")

        def resume(machine, _):
            said = machine("resume", "--where", "state:failed", "--same-code", code=None).stderr
            tally["resumes that were refused"] += "has adopted" in said

        def kill(dice):
            tally["runners killed"] += kill_runner(dice.choice(machines), for_good=False)

        troubles = {partial(resume, machine): 2 for machine in machines}
        troubles |= {partial(adopt, machine): 0.5 for machine in machines}
        troubles |= {kill: 6, Outages(cluster, relay, tally).cut_ssh: 8}
        with repeating(troubles, seed):
            _until_all_have_run(account, _ATTEMPTS * len(names) * _IN_A_BATCH)
        jobterm("adopt", *where, *names, code=None)
        jobterm("wait", *names, "--timeout", 120, code=None)
        found, diary = jobterm.jobs(), Counter(account.run("cat diary").splitlines())
        submitted = len(
            account.run(
                "sacct -X -n -o JobID,State --array -s CD,F,R,PD -S now-1day -E now"
            ).splitlines()
        )
    tally["jobs"], tally["submissions"] = len(found), submitted
    wanted = Counter(f"{job['id']} {n + 1}" for job in found for n in range(_ATTEMPTS))
    faults = [f"job and attempt '{line}' ran once too often" for line in diary - wanted]
    faults += [f"job and attempt '{line}' never ran" for line in wanted - diary]
    faults += [f"job {job['id']} is {job['state']}" for job in found if job["state"] != "done"]
    if submitted != len(wanted):
        faults.append(f"Slurm got {submitted} jobs for {len(wanted)} attempts")
    return Report(tally, faults)


def _until_all_have_run(account, attempts):
    most, since = 0, time.monotonic()
    while most < attempts and time.monotonic() - since < _STALLED_AFTER:
        if (count := len(account.run("cat diary", check=False).splitlines())) > most:
            most, since = count, time.monotonic()
        time.sleep(1)
