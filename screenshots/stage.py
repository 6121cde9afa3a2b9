"""What the pictures show: real trainings and a real cluster, on stand-in GPUs."""

import os
import random
import shutil
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from jobterm.actions.demo import project
from tests.backends.condor.end_to_end.account import end_jobs
from tests.backends.slurm.end_to_end.accounts import Account
from tests.harness import Jobterm
from tests.testbed.fixtures import Cluster
from tests.testbed.gpus import Gpus, build_driver

_CARDS = ("24564 RTX 4090", "24564 RTX 4090", "12288 RTX 3080 Ti")
_CLAIM = '[ -z "$FAKE_NVML" ] || echo "$CUDA_VISIBLE_DEVICES 17800" > "$FAKE_NVML/procs/$$"'
_CONFIG = """
    [remote.cluster]
    poll = 5
    [pool.lab]
    remotes = ["local", "cluster/slurm"]
"""
_EARLIER = """
    defaults = { gpus = 0, env = { DEMO_EPOCH_SECONDS = "0.3" } }
    order = "any"
    [[job]]
    name = "too-fast"
    command = "python train.py --lr-growth 1.2"
    [[job]]
    name = "search"
    command = "python train.py --lr {lr} --save {run_dir}/best.json"
    sweep = { lr = "loguniform(1e-4, 1e-1)" }
    samples = 24
    goal = "min loss"
    prune = true
"""
_SPIRALS = f"""
    order = "any"
    defaults = {{ remote = "lab" }}
    [[job]]
    name = "train"
    command = "python3 train.py --epochs 900 --lr {{lr}} --save {{run_dir}}/best.json"
    setup = '{_CLAIM}'
    gpus = 1
    time = "2h"
    partition = "gpu"
    sweep = {{ lr = [0.002, 0.01, 0.005, 0.02, 0.001] }}
    checkpoint = "{{run_dir}}/best.json"
    [[job]]
    name = "report"
    command = "python3 report.py"
    after = ["train"]
    gpus = 0
"""
_ABLATION = """
    [[job]]
    name = "ablation"
    command = "python3 train.py --epochs 3000 --seed {seed} --save {run_dir}/best.json"
    gpus = 2
    gpu_type = "a100"
    time = "1h"
    sweep = { seed = "1..3" }
    partition = "gpu"
"""
_SUBMIT_FILE = """executable = /bin/sleep
arguments = 900
batch_name = evaluate
request_memory = 900G
queue 3
"""


@contextmanager
def staged():
    """Moves this process into the stage's state and project."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="")))
        cluster = Cluster()
        account = Account(cluster)
        stack.callback(account.close)
        stack.callback(end_jobs, account)
        jobterm, gpus = Jobterm(folder), Gpus(build_driver(folder), folder / "nvml")
        stack.callback(jobterm.close)
        jobterm.env |= gpus.env | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        jobterm.env.pop("NO_COLOR", None)
        jobterm.use_cluster(account.ssh_config(cluster.ssh_config, folder), "cluster")
        jobterm.configure(_CONFIG)
        stack.enter_context(patch.dict(os.environ, jobterm.env, clear=True))
        stack.enter_context(patch("jobterm.backends.gpus.probe.has_driver", lambda: True))
        stack.enter_context(_busy_cards(gpus))
        stack.callback(os.chdir, os.getcwd())
        os.chdir(jobterm.project)
        shutil.copy(Path(project.__file__).with_name("train.py"), ".")

        stranger = subprocess.Popen(
            ["python", "train.py", "--epochs", "9000", "--save", "theirs.json"],
            stdout=subprocess.DEVNULL,
        )
        stack.callback(stranger.kill)
        (gpus.folder / "procs" / str(stranger.pid)).write_text("2 9200\n")
        account.write("evaluate.sub", _SUBMIT_FILE)
        account.run("condor_submit evaluate.sub")
        jobterm.launch(_EARLIER, "--wait", name="earlier.toml", code=1)
        jobterm.launch(_ABLATION, "--remote", "cluster", name="ablation.toml")
        jobterm.reaches(jobterm.jobs("ablation")[1]["id"], "running")
        jobterm.launch(_SPIRALS, name="spirals.toml")
        yield jobterm


@contextmanager
def _busy_cards(gpus):
    """The stand-in reports whatever use it is told to."""
    stop, dice = threading.Event(), random.Random(1)

    def report():
        uses = [min(100, int(dice.triangular(35, 110, 100))) for _ in _CARDS]
        cards = (card.split(" ", 1) for card in _CARDS)
        gpus.install(
            *(f"{mib} 300 {use} {name}" for (mib, name), use in zip(cards, uses, strict=True))
        )

    def keep_reporting():
        while not stop.wait(1):
            report()

    report()
    thread = threading.Thread(target=keep_reporting)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
