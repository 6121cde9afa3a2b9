"""Handing jobs over: at scale, and when the schedd or the connection fails half way."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobterm.backends.base import Control
from jobterm.backends.transport.base import Unreachable
from jobterm.core import transitions
from tests.harness import until

NEVER = {"requirements": "false"}
TOOLS = ("submit", "q", "history", "status", "config_val", "qedit", "rm", "hold", "reschedule")


def queued(account):
    return account.run("condor_q -constraint 'JobtermPart =!= undefined' -af:j Owner").split()[::2]


def test_a_thousand_points_cost_as_many_calls_as_three(driver, account):
    for tool in TOOLS:  # the gate's own calls do not come from a login
        account.wrap(f"condor_{tool}", f'[ -z "$SSH_CLIENT" ] || echo {tool} >>~/calls; real "$@"')

    def cost(action):
        account.run(": >calls")
        driver.transport.scripts.clear()
        action()
        return len(driver.transport.scripts), sorted(account.run("cat calls").split())

    def cancel():
        assert driver.backend.control(driver.live(), Control("cancel")) == {}

    def is_explained():  # one poll asks why, for the whole sweep
        seen = driver.backend.observe(driver.live()).seen
        return any(re.search("that matches it|no machine", each.reason) for each in seen.values())

    costs = []
    for batch, size in ((1, 3), (2, 1000)):
        for seed in range(size):
            point = {"batch_id": batch, "params": {"seed": str(seed)}, "axes": ("seed",)}
            driver.add(
                point, command="echo {seed}", memory=100 + seed, condor=NEVER, max_parallel=2
            )
        submitting = cost(driver.submit)
        until(is_explained, lambda: driver.backend.observe(driver.live()[:3]))
        costs.append([submitting, cost(driver.poll)])
        assert len({job.attempt.scheduler_id for job in driver.live()}) == size
        last = driver.live()[-1].attempt.scheduler_id
        assert account.run(f"condor_q {last} -af RequestMemory").split() == [str(99 + size)]
        costs[-1].append(cost(cancel))
        driver.finish()
    assert costs[0] == costs[1]
    assert [trips for trips, _ in costs[1]] == [3, 1, 2]
    assert {job.state for job in driver.jobs.values()} == {"cancelled"}


def test_a_submit_that_fails_after_queueing_is_found_and_not_repeated(driver, account):
    account.wrap("condor_submit", 'real "$@" >/dev/null; echo "ERROR: timed out" >&2; exit 1')
    driver.add(command="true", condor=NEVER)
    driver.add({"step": 1}, command="true", condor=NEVER)
    driver.submit()
    driver.submit()
    assert sorted(job.attempt.scheduler_id for job in driver.live()) == sorted(queued(account))


def test_a_schedd_that_does_not_take_a_job_leaves_it_to_be_offered_again(driver, account):
    account.wrap("condor_submit", "echo 'ERROR: Failed to connect to local queue manager'; exit 1")
    number = driver.add(command="true", condor=NEVER)
    driver.submit()
    assert (driver.jobs[number].state, queued(account)) == ("queued", [])
    account.run("rm bin/condor_submit")
    driver.submit()
    assert queued(account) == [driver.jobs[number].attempt.scheduler_id]


@pytest.fixture
def unclear(driver, account, relay):
    """A job that HTCondor has taken and run, though the answer never arrived."""

    def cut_once_submitted():
        account.run("timeout 100 sh -c 'until [ -e submitted ]; do sleep 0.1; done'")
        relay.cut()
        account.run("rm submitted")

    def submit(command):
        waiting = "while [ -e ~/submitted ]; do sleep 0.1; done"
        account.wrap("condor_submit", f'real "$@"; touch ~/submitted; {waiting}')
        number = driver.add(command=command)
        with ThreadPoolExecutor() as pool, pytest.raises(Unreachable):
            pool.submit(cut_once_submitted)
            driver.submit()
        relay.restore()
        account.run("rm bin/condor_submit")
        return number

    return submit


def test_a_job_that_came_and_went_behind_a_cut_connection_runs_once(driver, account, unclear):
    number = unclear("echo ran >>~/runs")
    driver.until(lambda: account.run("cat runs", check=False) and not queued(account))
    driver.submit()
    driver.finish()
    assert (driver.jobs[number].state, account.run("cat runs")) == ("done", "ran\n")


def test_a_job_with_no_known_id_is_cancelled_by_its_token(driver, account, unclear):
    number = unclear("sleep 300")
    driver.jobs[number] = transitions.cancel(driver.jobs[number], 0)
    assert driver.backend.control(driver.live(), Control("cancel")) == {}
    driver.finish()
    assert driver.jobs[number].state == "cancelled"
    driver.until(lambda: not queued(account))


def test_jobs_are_withdrawn_from_a_pool_that_allows_no_gate(driver, account):
    refusing = 'case $* in *gate.sub) echo "ERROR: no scheduler universe here"; exit 1;; esac'
    account.wrap("condor_submit", f'{refusing}\nreal "$@"')
    number = driver.add(command="true", max_parallel=1)
    driver.submit()
    assert driver.jobs[number].state == "failed"
    assert "no scheduler universe here" in driver.jobs[number].reason
    driver.until(lambda: not queued(account))


def test_files_are_transferred_when_no_machine_shares_them(driver, account):
    account.wrap("condor_config_val", '[ "$1" != FILESYSTEM_DOMAIN ] || exec echo apart\nreal "$@"')
    number = driver.add(command="pwd")
    driver.submit()
    driver.finish()
    assert b"/execute/" in driver.log(number)


def test_a_job_stays_with_its_schedd_when_the_login_node_has_another(driver, account):
    number = driver.add(command="true", condor=NEVER)
    driver.submit()
    account.wrap("condor_config_val", '[ "$1" != SCHEDD_HOST ] || exec echo other\nreal "$@"')
    account.wrap("condor_q", '[ "$1" != -name ] || real "$@"')
    assert driver.poll().seen[number].reason.startswith("waiting for a")
    account.wrap("condor_q", '[ "$1" != -name ]')
    assert driver.poll().seen == {}
