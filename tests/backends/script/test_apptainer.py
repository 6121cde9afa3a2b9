"""Containers under a real Apptainer."""

import os

import pytest

from jobterm.backends.direct.processes import send
from jobterm.core.spec import Container
from tests.harness import until
from tests.testbed.images import apptainer_folder, busybox_image

pytestmark = pytest.mark.apptainer


@pytest.fixture
def shell():
    return "bash"


@pytest.fixture
def image(bench):
    bench.environment["PATH"] += f":{apptainer_folder()}"
    return str(busybox_image(bench.folder / "image"))


def test_only_what_the_job_needs_gets_in(bench, image):
    for name in ("data", "scratch", "private", "far"):
        (bench.folder / name).mkdir()
        (bench.folder / name / "file").write_text(f"{name}\n")
    (bench.work / "results").symlink_to(bench.folder / "far")
    bench.environment |= {"WANDB_KEY": "passed", "OTHER": "kept out"}
    command = f"""id -u; echo "$V|$WANDB_KEY|$OTHER|$CUDA_VISIBLE_DEVICES|$SET"
        cat /data/file results/file
        touch /data/new 2>/dev/null || echo read-only
        [ -e {bench.folder}/private ] || echo hidden
        touch made {{run_dir}}/made /scratch/made ~/in-home /tmp/in-tmp"""
    mounts = ("~/data:/data:ro", "../scratch:/scratch")
    keys = {"env": {"V": "a, $b `c`"}, "pass_env": ("WANDB_*",), "outputs": ("results",)}
    job = bench.job(command, container=(Container(image, mounts, setup="SET=up"),), **keys)
    run = bench.start(job, devices="2").finish()
    assert (run.outcome.state, run.outcome.container) == ("done", f"{image} (apptainer)")
    said = [str(os.getuid()), "a, $b `c`|passed||2|up", "data", "far", "read-only", "hidden"]
    assert run.log.splitlines()[-6:] == said
    made = [bench.work, job.run_dir, bench.folder / "scratch"]
    assert all(os.path.exists(f"{folder}/made") for folder in made)
    assert not list(bench.folder.glob("jobterm-*")) and not (bench.folder / "in-home").exists()


def test_a_missing_image_falls_back_and_the_exit_code_is_the_commands(bench, image):
    choices = (Container("missing.sif"), Container("../image"), Container("none"))
    run = bench.run(["sh", "-c", "exit 4"], container=choices)
    assert (run.outcome.exit_code, run.outcome.container) == (4, "../image (apptainer)")


@pytest.mark.parametrize("signal", ["TERM", "KILL"])
def test_a_stop_ends_everything_inside(bench, image, signal):
    job = bench.job("setsid sleep 600 & echo up; sleep 600", container=(Container(image),))
    run = bench.start(job).saying("up\n")
    send(run.leftovers(), signal)
    assert run.finish().outcome.state == "failed"
    until(lambda: not run.leftovers())
    assert not list(bench.folder.glob("jobterm-*"))


def test_a_shell_is_inside_the_container(jobterm, tmp_path):
    jobterm.env["PATH"] += f":{apptainer_folder()}"
    jobterm.sh("echo ready; sleep 600", "--container", busybox_image(tmp_path / "image"))
    until(lambda: "ready" in jobterm.log(1) and jobterm.json("show", 1)["container"])
    inside = jobterm("shell", 1, "--", "sh", "-c", "[ -e /usr/bin/apt ] || echo $JOBTERM_ID $PWD")
    assert inside.stdout == f"1 {jobterm.project}\n", inside.stderr
