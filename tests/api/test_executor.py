import os
import signal
import subprocess
import sys
import threading
import time
from concurrent import futures
from pathlib import Path

import pytest

import jobterm as api
from tests.harness import until


def blocked():
    """A closure, so that it is sent whole: a job cannot import this module."""

    def wait_for(name):
        while not os.path.exists(name):
            time.sleep(0.05)
        return name

    return wait_for


def test_lambdas_closures_and_project_modules_run_as_jobs(jobterm, monkeypatch):
    jobterm.write("lib/own_model.py", "def square(x): return x * x")
    monkeypatch.syspath_prepend("lib")
    from own_model import square

    offset = 10
    with api.Executor() as pool:
        assert isinstance(pool, futures.Executor)
        assert list(pool.map(square, range(3))) == [0, 1, 4]
        future = pool.submit(lambda items, *, by: [each * by + offset for each in items], [1], by=2)
        assert list(pool.map(square, [])) == []
        assert list(pool.map(len, [[1], [1], [1, 2]])) == [1, 1, 2]
    assert future.done() and future.result() == [12]
    assert future.job.params == {"by": "2"}
    squares = jobterm.jobs("square")
    assert [job["params"] for job in squares] == [{"x": x} for x in "012"]
    assert len({job["batch"] for job in squares}) == 1
    with pytest.raises(RuntimeError, match="after shutdown"):
        pool.submit(square, 1)

    later = f"import jobterm; print(jobterm.job({future.job.id}).result())"
    assert subprocess.check_output([sys.executable, "-c", later], text=True) == "[12]\n"
    jobterm("clean", "1-7", "--yes", "--force")
    assert list(jobterm.project.glob(".jobterm-calls/*.zip")) == []


def test_an_exception_comes_back_with_its_traceback(jobterm):
    class Unpicklable(Exception):
        def __init__(self):
            super().__init__("holds a lock")
            self.lock = threading.Lock()

    def fail(how):
        if how == "odd":
            raise Unpicklable
        return {"value": lambda: int("x"), "exit": lambda: sys.exit(3), "lock": threading.Lock}[
            how
        ]()

    with api.Executor() as pool:
        value, odd, left, lock = pool.submit_all(fail, ["value", "odd", "exit", "lock"])
    with pytest.raises(ValueError, match="invalid literal") as raised:
        value.result()
    assert "in fail" in str(raised.value.__cause__)
    assert "ValueError: invalid literal" in jobterm.job(1)["reason"]
    assert isinstance(odd.exception(), api.JobFailed) and "holds a lock" in str(odd.exception())
    assert isinstance(left.exception(), api.JobFailed) and left.job.exit_code == 3
    assert "cannot pickle" in str(lock.exception())


def test_a_job_that_is_killed_cancelled_or_stuck_raises(jobterm):
    with api.Executor() as pool:
        killed = pool.submit(lambda: os.kill(os.getpid(), signal.SIGKILL))
        running = pool.submit(blocked(), "never")
        stuck = api.Executor(after=killed.job).submit(print)
        until(running.running)
        assert not running.cancel()
        jobterm("cancel", running.job.id)
    for future, words in ((killed, "KILL"), (running, "is cancelled"), (stuck, "is held")):
        with pytest.raises(api.JobFailed, match=words):
            future.result(60)


def test_calls_that_wait_are_cancelled_and_the_standard_helpers_see_it(jobterm):
    with api.Executor(max_parallel=1) as pool:
        first, second, third = pool.submit_all(blocked(), "abc")
        assert third.cancel() and third.job.state == "cancelled"
        assert futures.wait([third], timeout=0).done == {third}
        jobterm.write("a"), jobterm.write("b")
        assert [each.result() for each in futures.as_completed([first, second])] == ["a", "b"]
        with pytest.raises(TimeoutError):
            list(pool.map(blocked(), "de", timeout=0.1))
        assert jobterm.job(5)["state"] == "cancelled"
        jobterm.write("d")


def test_a_result_is_unpickled_only_when_it_is_asked_for(jobterm):
    class Tells:
        def __reduce__(self):
            return os.mkdir, ("unpickled",)

    with api.Executor() as pool:
        future = pool.submit(Tells)
    jobterm("show", 1)
    assert future.exception() is None and not Path("unpickled").exists()
    future.result()
    assert Path("unpickled").exists()


def test_another_python_version_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("jobterm.actions.calls.launch.PYTHON", "3.1")
    with pytest.raises(api.JobFailed, match=r"comes from Python 3\.1, but .* is 3\.\d\d\. Choose"):
        api.Executor().submit(print).result()


def test_what_cannot_be_a_job_is_refused_and_leaves_nothing(jobterm):
    with pytest.raises(api.BadInput, match="use `map`"):
        api.Executor(sweep={"a": [1]})
    with pytest.raises(api.BadInput, match="an argument cannot be sent"):
        api.Executor().submit(print, threading.Lock())
    with pytest.raises(api.BadInput, match="999"):
        api.Executor(cpus=999).submit(print)
    assert jobterm.jobs() == [] == list(jobterm.project.glob(".jobterm-calls/*.zip"))
    with pytest.raises(api.BadInput, match="ran a command"):
        api.run(["true"])[0].result()
