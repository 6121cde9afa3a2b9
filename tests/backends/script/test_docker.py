"""The command lines for Docker and Podman. No engine runs: `engine.sh` stands in for both."""

import os
import shutil
import signal
from itertools import pairwise
from pathlib import Path

import pytest

from jobterm.core.spec import Container
from tests.harness import until

ENGINE = Path(__file__).with_name("engine.sh")
IMAGE = Container("image-a")


def install(bench, *engines):
    for engine in engines:
        (bench.tools / engine).symlink_to(ENGINE)


def calls(bench, verb):
    lines = (bench.tools / "calls").read_text().split("\n")
    return [call for line in lines if (call := line.split("\x1f"))[1:2] == [verb]]


def values(call, flag):
    return [value for name, value in pairwise(call) if name == flag]


def test_docker_gets_the_jobs_own_gpus_user_folders_and_variables(bench):
    install(bench, "docker", "podman")
    bench.environment |= {"WANDB_KEY": "secret", "OTHER": "x"}
    container = Container("image-a", ("/data:ro", "/s/{x}:/scratch"), ("--cap-add", "IPC_LOCK"))
    keys = {"gpus": 2, "env": {"TOKEN": "secret"}, "pass_env": ("WANDB_*",)}
    job = bench.job(["printf", "%s", "a b"], {"x": "1"}, container=(container,), **keys)
    run = bench.start(job, devices="1,3").finish()
    assert (run.outcome.state, run.outcome.container) == ("done", "image-a (docker)")
    assert run.log.endswith("a b")
    call = calls(bench, "run")[-1]
    assert values(call, "--gpus") == ['"device=1,3"']
    assert values(call, "--user") == [f"{os.getuid()}:{os.getgid()}"]
    assert values(call, "--cap-add") == ["IPC_LOCK"]
    work = str(bench.work).replace('"', '""')
    assert set(values(call, "--mount")) == {
        "type=bind,src=/data,dst=/data,ro",
        "type=bind,src=/s/1,dst=/scratch",
        f'type=bind,"src={work}","dst={work}"',
        f"type=bind,src={job.run_dir},dst={job.run_dir}",
    }
    forwarded = set(values(call, "--env"))
    assert {"TOKEN", "WANDB_KEY", "JOBTERM_X", "JOBTERM_RUN_DIR"} <= forwarded
    assert not {"OTHER", "PATH", "CUDA_VISIBLE_DEVICES"} & forwarded
    assert "secret" not in " ".join(call)


@pytest.mark.parametrize("shell", ["bash"])
@pytest.mark.parametrize("docker", [{"ENGINE_DOWN": "1"}, {"ENGINE_VERSION": "podman version 5"}])
def test_podman_serves_where_docker_is_down_or_is_podman(bench, docker):
    install(bench, "docker", "podman")
    bench.environment |= docker
    run = bench.start(bench.job("true", gpus=2, container=(IMAGE,)), devices="1,3").finish()
    assert run.outcome.container == "image-a (podman)"
    assert values(calls(bench, "run")[-1], "--device") == ["nvidia.com/gpu=1", "nvidia.com/gpu=3"]


@pytest.mark.parametrize("shell", ["bash"])
def test_rootless_podman_keeps_the_groups_that_own_the_data(bench):
    install(bench, "podman")
    (bench.tools / "id").unlink()  # a link to the real one
    (bench.tools / "id").write_text("#!/bin/sh\necho 1000\n")
    (bench.tools / "id").chmod(0o755)
    bench.environment |= {"JOBTERM_CONTAINER_ENGINE": "podman", "ENGINE_RUNTIME": "crun"}
    assert bench.run("true", container=(IMAGE,)).code == 0
    assert values(calls(bench, "run")[-1], "--group-add") == ["keep-groups"]


@pytest.mark.parametrize("shell", ["bash"])
def test_rootless_docker_keeps_its_user_and_a_cpu_job_gets_no_gpu(bench):
    install(bench, "docker")
    bench.environment |= {"ENGINE_SECURITY": "name=rootless", "CUDA_VISIBLE_DEVICES": "0"}
    assert bench.run("true", container=(IMAGE,)).code == 0
    call = calls(bench, "run")[-1]
    assert not {"--user", "--gpus"} & set(call)
    assert "NVIDIA_VISIBLE_DEVICES=void" in values(call, "--env")


def test_the_list_falls_back_in_order(bench):
    choices = (Container("image-missing"), Container("image-b", setup="echo set up"))
    bare = bench.run("echo ran", container=(*choices, Container("none", setup="echo bare")))
    assert (bare.outcome.container, bare.log.split("\n")[-3:]) == ("none", ["bare", "ran", ""])
    nothing = bench.run("echo ran", container=choices)
    assert "no container could be started (image-missing, image-b)" in nothing.outcome.reason
    install(bench, "docker")
    base = bench.run("echo ran", container=choices)
    assert base.outcome.container == "image-b (docker)"
    assert "pull access denied" in base.log and base.log.endswith("set up\nran\n")


@pytest.mark.parametrize("shell", ["bash"])
def test_a_failing_command_is_not_tried_again_elsewhere(bench):
    install(bench, "docker")
    run = bench.run("echo ran; exit 125", container=(IMAGE, Container("none")))
    assert (run.outcome.exit_code, run.log.count("ran")) == (125, 1)


def test_the_container_follows_its_client_into_a_pause_and_a_kill(bench):
    install(bench, "docker")
    job = bench.job("echo $$ >inside; echo up; exec sleep 600", container=(IMAGE,))
    run = bench.start(job).saying("up\n")
    inside = Path("/proc", (bench.work / "inside").read_text().strip(), "cwd")
    os.killpg(run.process.pid, signal.SIGSTOP)
    until(lambda: calls(bench, "pause"))
    os.killpg(run.process.pid, signal.SIGKILL)
    until(lambda: not inside.exists())
    assert calls(bench, "rm")[0][2:4] == ["--force", *values(calls(bench, "run")[-1], "--name")]


@pytest.mark.parametrize("shell", ["bash"])
def test_a_killed_jobs_container_is_removed_where_there_is_no_setsid(bench):
    """As on macOS, which has perl."""
    (bench.tools / "setsid").unlink()
    (bench.tools / "perl").symlink_to(shutil.which("perl"))
    (bench.tools / "docker").write_text(
        ENGINE.read_text().replace("setsid", shutil.which("setsid"))
    )
    (bench.tools / "docker").chmod(0o755)
    run = bench.start(bench.job("echo up; exec sleep 600", container=(IMAGE,))).saying("up\n")
    until(lambda: "guard" in run.status)
    os.killpg(run.process.pid, signal.SIGKILL)
    until(lambda: calls(bench, "rm"), patience=20)


@pytest.mark.parametrize("shell", ["bash"])
def test_podman_looks_for_a_short_name_where_docker_would(bench):
    install(bench, "podman")
    assert bench.run("true", container=(Container("absent/image-a"),)).code == 0
    assert "docker.io/absent/image-a" in calls(bench, "run")[-1]
