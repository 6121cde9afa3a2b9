import shutil
import signal
import subprocess

from jobterm.backends.script.sh_files import shell_file
from jobterm.core.spec import Warn
from tests.harness import until

FOREVER = "echo up; while :; do sleep 0.1; done"
ESCAPERS = "setsid sleep 600 & (env -i $(command -v sleep) 600 &); "


def test_a_job_that_traps_term_and_exits_0_has_not_succeeded(bench):
    run = bench.start(bench.job(f"trap 'echo saved; exit 0' TERM; {FOREVER}")).saying("up")
    run.process.terminate()
    assert (run.finish().code, run.outcome.state) == (143, "failed")
    assert "saved" in run.log


def test_a_signal_reaches_the_command_and_its_exit_code_is_kept(bench):
    run = bench.start(bench.job(f"trap 'echo poked' USR1; trap 'exit 5' HUP; {FOREVER}"))
    run.saying("up").process.send_signal(signal.SIGUSR1)
    run.saying("poked").process.send_signal(signal.SIGHUP)
    assert run.finish().outcome.exit_code == 5


def test_the_command_hears_ctrl_c(bench):
    (bench.tools / "perl").symlink_to(shutil.which("perl"))  # plain sh and bash 3 need it
    assert bench.run(["no-such-program"]).outcome.exit_code == 127
    run = bench.start(bench.job(f"trap 'exit 6' INT; {FOREVER}")).saying("up")
    run.process.send_signal(signal.SIGINT)
    assert run.finish().outcome.exit_code == 6


def test_the_watchdog_warns_then_ends_every_descendant(bench):
    command = f"trap 'echo warned' USR1; trap '' TERM; {ESCAPERS}{FOREVER}"
    job = bench.job(command, time=8, warn=Warn("USR1", 3))
    run = bench.start(job, watchdog=True, grace=1).finish()
    assert (run.outcome.state, run.outcome.cause) == ("failed", "timeout")
    assert "warned" in run.log
    until(lambda: not run.leftovers())


def test_parents_are_signalled_before_their_children(bench):
    nested = "echo $$; if [ $1 = 0 ]; then echo up; exec sleep 600; fi; sh nest $(($1 - 1)); :"
    (bench.work / "nest").write_text(nested)
    run = bench.start(bench.job(["sh", "nest", "12"])).saying("up")
    asking = f"{shell_file('processes')}job_processes {run.job.attempt.token}"
    listed = subprocess.check_output([bench.tools / "sh", "-c", asking], env=bench.environment)
    assert listed.decode().split() == run.log.split()[:-1]


def test_the_watchdog_leaves_with_the_job(bench):
    run = bench.start(bench.job("true", time=600), watchdog=True).finish()
    assert run.outcome.state == "done"
    until(lambda: not run.leftovers(), patience=8)


def test_a_failure_takes_its_leftovers_with_it(bench):
    run = bench.start(bench.job(ESCAPERS + "exit 1"), sweep_up=True).finish()
    assert (run.outcome.exit_code, [each for each in run.command_lines() if "600" in each]) == (
        1,
        [],
    )
    until(lambda: not run.leftovers())  # the script does not wait for the helpers that it has ended


def test_a_success_lasts_while_its_children_do(bench):
    command = "(until [ -e leave ]; do sleep 0.1; done) &"
    run = bench.start(bench.job(command), sweep_up=True)
    until(lambda: "lingering" in run.status)
    assert run.outcome is None
    (bench.work / "leave").touch()
    assert run.finish().outcome.state == "done"


def test_a_cpu_job_may_leave_a_daemon(bench):
    run = bench.start(bench.job("setsid sleep 600 &"), sweep_up=True).finish()
    assert run.outcome.state == "done"
    assert run.leftovers()
