import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

import jobterm as api
from tests.harness import blocked_on, until


def test_a_sweep_is_a_batch_of_ordinary_jobs(jobterm):
    batch = api.run(
        ["sh", "-c", "echo loss=0.{seed}; exit $0", 0],
        sweep={"seed": range(1, 4)},
        name="train",
        time=timedelta(minutes=5),
        gpus=None,
    )
    assert batch.wait() is True
    assert [job.params for job in batch] == [{"seed": seed} for seed in "123"]
    last = batch[-1]
    assert (last.id, last.name, last.state, last.exit_code) == (3, "train", "done", 0)
    assert (last.metrics, last.log()) == ({"loss": 0.3}, "loss=0.3\n")
    assert [value for _, value in last.curves()["loss"]] == [0.3]
    assert api.job(3) == last and list(api.jobs("train")) == list(batch) == list(api.jobs())
    assert repr(batch[:2]) == "<Batch of 2: 2 done>"
    assert jobterm.states() == ["done"] * 3
    assert jobterm.json("show", 1)["keys"]["time"] == "5m"


def test_a_job_is_cancelled_and_resumed_with_other_keys(jobterm):
    [job] = api.run(f"echo $WORD; {blocked_on('go')}", env={"WORD": "one"})
    [after] = api.run(["true"], after=[job])
    until(lambda: job.log() == "one\n")
    with pytest.raises(TimeoutError, match="1 of 1 still live"):
        job.wait(0.1)
    job.cancel()
    assert (job.wait(), job.state, after.wait(), after.state) == (False, "cancelled", False, "held")
    jobterm.write("go")
    assert job.resume(env={"WORD": "two"}).wait()
    assert (job.attempt, job.log(), job.log(attempt=1)[:4]) == (2, "two\n", "one\n")
    assert after.wait()


def test_a_file_is_launched_from_a_step_with_parameters(jobterm):
    steps = '[[job]]\ncommand = "exit 1"\n[[job]]\ncommand = "echo {word}"'
    file = jobterm.write("queue.toml", f'[params]\nword = "old"\n{steps}')
    batch = api.launch(file, start_from=1, params={"word": Path("new")}, hold=True)
    assert [job.state for job in batch] == ["skipped", "held"]
    batch[1].release()
    assert batch.wait() and batch[1].log() == "new\n"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: api.run(["true"], memory="lots"), ["run", "--memory=lots", "true"]),
        (lambda: api.launch("none.toml"), ["launch", "none.toml"]),
        (lambda: api.job(7), ["show", "7"]),
    ],
)
def test_a_mistake_has_the_commands_message(jobterm, call, words):
    with pytest.raises(api.BadInput) as raised:
        call()
    assert str(raised.value).partition(": ")[2] in jobterm(*words, code=2).stderr
    assert jobterm.jobs() == []


def test_an_unknown_keyword_names_the_near_key():
    with pytest.raises(api.BadInput, match="gpus"):
        api.run(["true"], gpu=1)


def test_a_client_has_a_state_and_config_of_its_own(jobterm, tmp_path):
    config = jobterm.write("other.toml", '[defaults]\nenv = { WORD = "other" }')
    with api.Client(home=tmp_path / "other", config=config) as client:
        [job] = client.run("echo $WORD $JOBTERM_HOME")
        assert job.wait() and job.log() == f"other {tmp_path / 'other'}\n"
    assert jobterm.jobs() == []


def test_threads_launch_and_wait_at_once():
    def echo(number):
        [job] = api.run(["echo", number])
        job.wait()
        return int(job.log())

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(echo, range(16))) == list(range(16))


def test_importing_loads_nothing_and_using_it_changes_nothing_in_the_process():
    code = """
import gc, json, os, signal, sys, threading
os.umask(0o027)
def state():
    handlers = [repr(signal.getsignal(each)) for each in signal.Signals]
    return os.umask(0o027), gc.get_threshold(), dict(os.environ), os.getcwd(), handlers
before, modules = state(), set(sys.modules)
import jobterm
loaded = sorted(set(sys.modules) - modules)
jobterm.run(["touch", "made"]).wait()
print(json.dumps([loaded, state() == before, threading.active_count()]))
"""
    out = subprocess.check_output([sys.executable, "-c", code])
    assert json.loads(out) == [["jobterm"], True, 1]
    assert Path("made").stat().st_mode & 0o777 == 0o640


@pytest.mark.slow
def test_a_notebook_shows_a_bar_and_then_a_table(jobterm):
    cell = """
import jobterm
batch = jobterm.run("echo loss=0.5", sweep={"tag": ["<b>", "$x$"]})
batch.wait()
batch
"""
    kernel, notebook = start_new_kernel(cwd=jobterm.project)
    shown = []
    try:
        reply = notebook.execute_interactive(cell, output_hook=shown.append, timeout=60)
    finally:
        notebook.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok"
    *bars, table = [each["content"] for each in shown if "data" in each["content"]]
    assert len({bar["transient"]["display_id"] for bar in bars}) == 1
    assert '<progress value="2.00" max="2"></progress> 2 done' in bars[-1]["data"]["text/html"]
    assert "<td>&lt;b&gt;</td><td>0.5</td>" in table["data"]["text/html"]


def test_results_are_records_and_jobs_are_found_by_a_filter(jobterm):
    code = "echo epoch 1 loss=0.{lr}; echo epoch 2 loss=5; [ {lr} != 3 ]"
    for lr in 2, 1, 3:
        api.run(code, params={"lr": lr}, batch="tune").wait()
    [failed] = api.jobs("tune", where="state:failed")
    assert failed.resume(params={"lr": 4}).wait()
    best = api.jobs("tune").results(best=True)
    assert [(each["id"], each["lr"], each["loss"]) for each in best] == [
        (2, "1", 0.1),
        (1, "2", 0.2),
        (3, "4", 0.4),
    ]
    assert {each["loss"] for each in api.jobs(where="batch:tune").results()} == {5}


def test_no_config_is_needed(jobterm):
    jobterm.config.unlink()
    assert api.run("true").wait()
