"""Habits of real sites that the test bed does not have by itself."""

from tests.backends.slurm.end_to_end.helpers import NEVER, skip_requeue_pause, squeue
from tests.harness import ENDED, until


def test_gpus_that_the_site_grants_unasked_are_not_hidden(laptop, account):
    account.wrap("sbatch", 'SBATCH_GRES=gpu:1 real "$@"')
    laptop.sh('echo "$CUDA_VISIBLE_DEVICES"', "--wait")
    assert laptop.log(1).strip().isdigit()


def test_a_controller_that_is_slow_to_answer_costs_no_retry(laptop, account):
    once = '[ -z "$SLURM_JOB_ID" ] || ! mkdir ~/refused 2>/dev/null || exit 1'
    account.wrap("squeue", f'{once}\nreal "$@"')
    laptop.sh("[ {attempt} = 2 ]", "--retries", 1)
    until(lambda: skip_requeue_pause(account) or laptop.job(1)["state"] in ENDED)
    assert (laptop.job(1)["state"], account.run("ls -d refused")) == ("done", "refused\n")


def test_a_full_queue_defers_a_job(laptop, account):
    said = "sbatch: error: Batch job submission failed: MaxJobCount limit reached"  # Slurm 26.05's
    account.wrap("sbatch", f'[ -e ~/room ] || {{ echo "{said}" >&2; exit 1; }}\nreal "$@"')
    laptop.sh("true")
    laptop.waits_because(1, "MaxJobCount")
    account.run("touch room")
    laptop("wait", 1)


def test_a_wait_for_is_checked_elsewhere_if_its_jobs_partition_is_for_gpus_only(laptop, account):
    refusal = 'case "$*" in *--gres*) ;; *=gpu*) echo "error: QOSMinGRES" >&2; exit 1 ;; esac'
    account.wrap("sbatch", f'{refusal}\nreal "$@"')
    laptop.launch(f"""
        [[job]]
        command = "true"
        gpus = 1
        slurm.partition = "gpu"
        wait_for = [{{ file = "{account.home}/go" }}]
    """)
    places = dict(squeue(account, "Name", "Partition").values())
    assert places == {"jobterm-wait": "cpu", "true": "gpu"}
    account.run("touch go")
    laptop("wait", 1)


def test_clients_that_complain_of_their_config_have_still_succeeded(laptop, account):
    for command in ("sbatch", "squeue", "sacct", "scontrol", "scancel"):
        noise = f"{command}: error: Ignoring obsolete FastSchedule=1 option."
        account.wrap(command, f'echo "{noise}" >&2; real "$@"')
    job = laptop.sh("true", *NEVER)
    for verb in ("hold", "release", "cancel"):
        laptop(verb, job)
    assert laptop.reaches(job)["state"] == "cancelled"
    # Accounting that is down would keep a job that the queue does not list from ever ending.
    account.wrap("squeue", "true")
    laptop.write("own.sh", "#!/bin/sh\nexit 3\n")
    assert laptop.reaches(laptop.ids("launch", "own.sh")[0])["exit_code"] == 3


def test_max_parallel_is_not_edited_off_an_array(laptop):
    laptop("run", "--sweep", "n=1,2", "--cpus", "{n}", "--max-parallel", 1, *NEVER, "--", "true")
    said = laptop("edit", 1, 2, "--max-parallel", 2, code=1).stderr
    assert "cannot change `max_parallel`" in said
