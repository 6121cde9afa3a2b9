from jobterm.actions import control
from jobterm.core.job import Site
from jobterm.runner.sites.poll import poll_site
from jobterm.runner.sites.poll_cache import read_poll_cache
from tests.backends.slurm.end_to_end.conftest import account, laptop
from tests.harness import until

__all__ = ["account", "laptop"]

SITE = Site("cluster", "slurm")


def test_a_job_that_is_held_behind_a_failure_stays_held_when_that_is_resumed(laptop, context):
    laptop.launch("""
        [[job]]
        name = "train"
        command = "[ {attempt} = 2 ]"
        [[job]]
        command = "true"
        after = "train"
    """)
    until(lambda: context.store.get(2).holder == "dependency")
    laptop("hold", 2)
    laptop("resume", 1, "--wait")
    until(lambda: laptop.job(2)["scheduler_id"])
    assert (laptop.job(2)["state"], laptop.job(2)["reason"]) == ("held", "held by you")
    laptop("release", 2)
    laptop("wait", 2)


def test_no_cancel_is_promised_for_a_job_that_jobterm_does_not_store(
    laptop, account, relay, context
):
    account.run("sbatch --hold --wrap true")
    poll_site(context, SITE, force=True)
    rows = read_poll_cache(context, SITE, others=True).others
    relay.cut()
    done = control.cancel(context, rows)
    assert (done.rows, list(done.refused), done.notes) == ([], [rows[0].ref], [])
