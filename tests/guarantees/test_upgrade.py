"""Jobs that the release of format 1 left behind, finished by this one."""

import os
import shutil
import signal
import site
import subprocess
import sys

import pytest

from jobterm.core.store.store import Store
from tests.backends.condor.end_to_end.account import condor_account
from tests.backends.slurm.end_to_end.helpers import connect, lines_of
from tests.chaos.havoc import kill_runner
from tests.harness import ROOT, blocked_on, until

pytestmark = pytest.mark.slow

RELEASE = "726c624"
QUEUE = """
order = "any"
[defaults]
cwd = "{folder}"

[[job]]
name = "ended"
command = "echo ended >> ran; echo made before"

[[job]]
name = "failed"
command = "echo failed >> ran; [ -e mended ]"

[[job]]
name = "running"
command = "echo running-{{n}} >> ran; {blocked}; echo loss=0.{{n}}"
sweep = {{ n = [1, 2] }}
max_parallel = 1

[[job]]
name = "waiting"
command = "echo waiting >> ran"
after = ["running"]

[[job]]
name = "stuck"
command = "echo stuck >> ran"
after = ["failed"]

[[job]]
name = "unwanted"
command = "echo unwanted >> ran"
after = ["running"]
"""
CUT_QUEUE = """
[[job]]
command = "echo {id} >> ~/ran"
sweep = { n = [1, 2] }

[[job]]
command = "echo {id} >> ~/ran"
"""
account = pytest.fixture(condor_account)


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """The release's, and the working tree's."""
    folder = tmp_path_factory.mktemp("release")
    run("tar", "-xC", folder, input=run("git", "-C", ROOT, "archive", RELEASE))
    for name, source in (("old", folder), ("new", ROOT)):
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder / name, source)
    return [next((folder / name).glob("*.whl")) for name in ("old", "new")]


def install(wheel, venv):
    """Its libraries come from the tests' own environment. Returns its Python."""
    if not venv.exists():
        run(sys.executable, "-m", "venv", "--without-pip", venv)
        [packages] = venv.glob("lib/*/site-packages")
        (packages / "libraries.pth").write_text(site.getsitepackages()[0])
    python = venv / "bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    run(*pip, "install", "--no-deps", "--force-reinstall", wheel)
    return python


def upgrade(jobterm, wheel, venv):
    """The runner is paused meanwhile, or it might log a restart on half an installation."""
    runner = until(jobterm.runner)
    os.kill(runner, signal.SIGSTOP)
    try:
        jobterm.python = install(wheel, venv)
    finally:
        os.kill(runner, signal.SIGCONT)


@pytest.fixture
def released(jobterm, wheels, tmp_path):
    jobterm.may_fork, jobterm.python = False, install(wheels[0], tmp_path / "venv")
    assert jobterm("--version").stdout == "jobterm 1.0.0\n"
    return jobterm


@pytest.mark.timeout(600)
def test_jobs_on_every_kind_of_machine_are_finished_after_an_upgrade(
    released, wheels, cluster, remote_folder, tmp_path
):
    jobterm, here = released, tmp_path / "here"
    jobterm.use_cluster(cluster.ssh_config, more=f'root = "{remote_folder}/root"')
    folders = {kind: f"{remote_folder}/{kind}" for kind in ("direct", "slurm", "condor")}
    cluster.run(f"mkdir -p {' '.join(folders.values())}")
    here.mkdir()

    def everywhere(code):
        return [
            run("sh", "-c", code, cwd=here).decode(),
            *(cluster.run(f"cd {folder}; {code}") for folder in folders.values()),
        ]

    def launch(folder, *flags):
        text = QUEUE.format(folder=folder, blocked=blocked_on("go"))
        return jobterm.launch(text, *flags, name=f"{len(jobterm.jobs())}.toml")

    batches = [launch(here)]
    batches += [launch(f, "--remote=cluster", f"--backend={kind}") for kind, f in folders.items()]
    ended, failed, first, second, waiting, stuck, unwanted = map(list, zip(*batches, strict=True))
    before = ["done", "failed", "running", "queued", "queued", "held", "queued"] * 4
    until(lambda: jobterm.states() == before, jobterm.states, patience=180)
    scripts = f"find {remote_folder}/root/batches -name '*.sh' -o -name '*.awk' | xargs cksum"
    queued_with = set(cluster.run(scripts).splitlines())
    assert (jobterm.home / "format").read_text() == "1\n"

    upgrade(jobterm, wheels[1], tmp_path / "venv")
    assert jobterm.states() == before
    assert [jobterm.log(job_id) for job_id in ended] == ["made before\n"] * 4
    jobterm("cancel", *unwanted)
    everywhere("touch mended")
    jobterm("resume", *failed, "--same-code")
    jobterm("wait", *failed, *stuck)
    assert queued_with and queued_with <= set(cluster.run(scripts).splitlines())
    everywhere("touch go")
    jobterm("wait", *first, *second, *waiting)

    assert jobterm.states() == (["done"] * 6 + ["cancelled"]) * 4
    assert [job["metrics"] for job in jobterm.jobs(*first)] == [{"loss": 0.1}] * 4
    once = ["ended", "failed", "failed", "running-1", "running-2", "stuck", "waiting"]
    assert [sorted(ran.split()) for ran in everywhere("cat ran")] == [once] * 4


@pytest.mark.parametrize(("backend", "tool"), [("slurm", "sbatch"), ("condor", "condor_submit")])
def test_a_submission_that_was_cut_is_finished_after_an_upgrade(
    released, wheels, account, relay, tmp_path, backend, tool
):
    """The scheduler takes the first call, whose answer is lost, and never gets the second."""
    connect(released, account, relay)
    account.wrap(
        tool,
        f'mkdir ~/first || {{ rm ~/bin/{tool}; echo "timed out" >&2; exit 1; }}\n'
        f'real "$@"; touch ~/taken; until [ -e ~/cut ]; do sleep 0.1; done',
    )
    released.write("queue.toml", CUT_QUEUE)
    with released.start("launch", "queue.toml", f"--backend={backend}") as launch:
        until(lambda: "taken" in account.run("ls"))
        relay.cut()
        launch.communicate()
    until(lambda: kill_runner(released, for_good=True))
    account.run("touch cut")
    until(lambda: tool not in account.run("ls bin"))
    assert not any(job.attempt.scheduler_id for job in map(Store(str(released.home)).get, (1, 3)))

    install(wheels[1], tmp_path / "venv")
    relay.restore()
    released("wait", "1-3")
    assert sorted(lines_of(account, "ran")) == ["1", "2", "3"]
    assert lines_of(account, "ran")[-1] == "3"
    queued = {
        "slurm": "sacct -nX -S now-1hour -o JobID",
        "condor": "awk '/^000/' job*/batches/*/events",
    }
    until(lambda: len(account.run(queued[backend]).splitlines()) == 3)


@pytest.mark.parametrize("old_copy", ["replaced", "kept", "deleted"])
def test_the_queue_goes_on_after_one_command_of_the_new_release(
    released, wheels, tmp_path, old_copy
):
    released.sh(f"touch began; {blocked_on('go')}")
    released.sh("touch second", "--after=1")
    until((released.project / "began").exists)
    upgrade(released, wheels[1], tmp_path / ("venv" if old_copy == "replaced" else "new"))
    if old_copy == "deleted":
        shutil.rmtree(tmp_path / "venv")
    assert released.states() == ["running", "queued"]
    released.write("go")
    until((released.project / "second").exists)
