"""`warn`, where Slurm's own signal would come at the wrong time or not at all."""

from tests.backends.slurm.end_to_end.helpers import NEVER, lines_of
from tests.harness import until

# Slurm looks for warnings that are due every 30 seconds, so one look falls within this login.
SLOW_LOGIN = '[ -z "$SLURM_JOB_ID" ] || sleep 33\n'


def test_an_early_warning_reaches_a_command_that_is_slow_to_start(laptop, account):
    account.write(".bash_profile", SLOW_LOGIN)
    command = "trap 'echo warned; exit 0' USR1; echo up; sleep 200 & wait"
    laptop.sh(command, "--time", "1m", "--warn", "USR1@55s")
    assert laptop.reaches(1, patience=150)["state"] == "done"
    assert laptop.log(1) == "up\nwarned\n"


def test_a_warning_is_heard_together_with_the_sigcont_that_slurm_sends_first(laptop, account):
    command = "trap 'echo warned; exit 0' USR1; ps -o ppid= -p $PPID >~/batch; sleep 200 & wait"
    laptop.sh(command, "--time", "9m", "--warn", "USR1@1m")
    [pid] = until(lambda: lines_of(account, "batch"))
    # A stopped batch script gets both at once, as one on a busy node does.
    account.run(f"""kill -STOP {pid}; until ps -o stat= -p {pid} | grep -q T; do sleep 0.1; done
        kill -USR1 {pid}; kill -CONT {pid}""")
    assert laptop.reaches(1, patience=30)["state"] == "done"
    assert laptop.log(1) == "warned\n"


def test_an_edit_of_time_neither_loses_the_warning_nor_doubles_it(laptop):
    kept_by_the_job = laptop.sh("true", "--time", "90s", "--warn", "USR1@30s", *NEVER)
    kept_by_slurm = laptop.sh("true", "--time", "1h", "--warn", "USR1@30s", *NEVER)
    for job, refused, taken in ((kept_by_the_job, "2h", "100s"), (kept_by_slurm, "1m", "2h")):
        assert "cannot change `time`" in laptop("edit", job, "--time", refused, code=1).stderr
        laptop("edit", job, "--time", taken)
