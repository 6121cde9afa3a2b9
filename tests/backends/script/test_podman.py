"""A real Podman, with an image that holds only BusyBox."""

import subprocess

import pytest

from tests.harness import until
from tests.testbed.images import busybox_image

pytestmark = pytest.mark.apptainer
IMAGE = "localhost/jobterm-busybox"
SAVER = """
    trap 'sleep 0.5; echo saved; exit 0' TERM
    trap 'echo warned' USR1
    echo ready
    while :; do sleep 0.1; done
"""


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """Podman as it can run inside another container, with a store of the tests' own."""
    folder = tmp_path_factory.mktemp("podman")
    (folder / "containers.conf").write_text(
        '[containers]\ndefault_ulimits = []\nnetns = "none"\n'
        '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\n'
    )
    paths = f'graphroot = "{folder}/store"\nrunroot = "/tmp/jobterm-{folder.parent.name}"'
    (folder / "storage.conf").write_text(f'[storage]\ndriver = "vfs"\n{paths}\n')
    env = {
        "CONTAINERS_CONF": str(folder / "containers.conf"),
        "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
        "JOBTERM_CONTAINER_ENGINE": "podman",
    }
    image = busybox_image(folder / "image")
    load = f"tar -cC {image} . | env {' '.join(map('='.join, env.items()))} podman import - {IMAGE}"
    subprocess.run(load, shell=True, check=True, capture_output=True)
    return env


@pytest.fixture
def podman(jobterm, settings):
    jobterm.env |= settings
    return jobterm


def test_a_program_in_a_compound_command_hears_a_signal_and_has_time_to_save(podman):
    podman.write("train.sh", SAVER)
    podman.sh("sh train.sh && echo next", "--container", IMAGE)
    until(lambda: "ready" in podman.log(1), lambda: podman.log(1))
    podman("signal", "USR1", 1)
    until(lambda: "warned" in podman.log(1))
    podman("cancel", 1)
    podman.reaches(1, "cancelled")
    assert podman.log(1).endswith("saved\n")


def test_exit_codes_come_through_and_an_init_is_not_needed(podman, tmp_path):
    config = tmp_path / "containers.conf"
    with open(podman.env["CONTAINERS_CONF"]) as usual:
        config.write_text(usual.read().replace("[engine]", 'init_path = "/absent"\n[engine]'))
    podman.env["CONTAINERS_CONF"] = str(config)
    podman.sh("echo hello; exit 3", "--container", "jobterm-busybox")
    assert podman.reaches(1, "failed")["exit_code"] == 3
    assert podman.log(1).endswith("hello\n")


def test_a_shell_is_inside_the_container(podman):
    podman.sh("echo ready; sleep 600", "--container", IMAGE)
    until(lambda: "ready" in podman.log(1))
    inside = podman("shell", 1, "--", "sh", "-c", "[ -e /usr/bin/apt ] || echo $JOBTERM_ID")
    assert inside.stdout == "1\n"
    podman("cancel", "--now", 1)


def test_debug_runs_the_command_in_its_container(podman):
    podman.sh("ls /bin/busybox; test -e /usr/bin/python3 || exit 5", "--container", IMAGE, "--hold")
    assert podman("debug", 1, code=5).stdout == "/bin/busybox\n"
    assert podman.reaches(2)["exit_code"] == 5
