"""`python_env`, with the real installers, on wheels that lie in the project."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.harness import blocked_on

UV = os.path.join(os.path.dirname(sys.executable), "uv")
OFFLINE = {"UV_OFFLINE": "1", "UV_NO_CONFIG": "1", "UV_NO_CACHE": "1", "PIP_NO_INDEX": "1"}
SHOW = "python scripts/show.py"
PYPROJECT = """
[project]
name = "own"
version = "1"
requires-python = ">=3.9"
dependencies = ["tiny==1"]

[tool.uv.sources]
tiny = { path = "wheels/tiny-1-py3-none-any.whl" }
"""


def make_wheel(folder, version, more=""):
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(folder / f"tiny-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", f"VERSION = {version}{more}")
        for name, text in about.items():
            wheel.writestr(f"tiny-{version}.dist-info/{name}", text)


@pytest.fixture(autouse=True)
def project(jobterm):
    jobterm.env |= OFFLINE
    jobterm.write("src/own/__init__.py", "WORD = 'launched'")
    jobterm.write("scripts/show.py", "import own, tiny; print(tiny.VERSION, own.WORD)")
    (jobterm.project / "wheels").mkdir()
    for version in (1, 2):
        make_wheel(jobterm.project / "wheels", version)
    jobterm.write("requirements.txt", "--no-index\n--find-links wheels\n-r pins.txt\n")
    jobterm.write("pins.txt", "tiny==1\n")


def envs(jobterm):
    return sorted(jobterm.home.glob("envs/*"))


def test_pip_builds_it_where_there_is_no_uv(jobterm, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    job = jobterm.sh(SHOW, "--python-env", "true", env={"PATH": f"{tmp_path}/bin:{os.defpath}"})
    assert jobterm.reaches(job)["state"] == "done" and jobterm.log(job) == "1 launched\n"
    assert (envs(jobterm)[0] / "bin/pip").exists()


def test_each_lock_file_is_built_once_and_kept_while_a_job_uses_it(jobterm):
    flags = ("--python-env", "requirements.txt", "--snapshot")
    gate = jobterm.project.parent / "go"
    running = jobterm.sh(f"{blocked_on(gate)}; {SHOW}", *flags)
    assert "building" not in jobterm("run", "--wait", "--shell", *flags, "--", SHOW).stderr
    [first] = envs(jobterm)

    jobterm.write("pins.txt", "tiny==2\n")
    jobterm.write("src/own/__init__.py", "WORD = 'changed'")
    later = jobterm.sh(SHOW, *flags)
    jobterm.reaches(later)
    assert jobterm.log(later) == "2 changed\n" and len(envs(jobterm)) == 2
    jobterm("clean", "--older-than", "0s", "--yes")
    assert envs(jobterm) == [first]
    gate.touch()
    jobterm.reaches(running)
    assert jobterm.log(running) == "1 launched\n"


def test_a_local_wheel_that_is_built_again_is_installed_again(jobterm):
    jobterm.write("requirements.txt", "--no-index\n./wheels/tiny-1-py3-none-any.whl\n")
    for more, shown in (("", 1), (" + 6", 7)):
        make_wheel(jobterm.project / "wheels", 1, more)
        job = jobterm.sh(SHOW, "--python-env", "true", "--wait")
        assert jobterm.log(job) == f"{shown} launched\n"


def test_a_failed_build_fails_the_launch_in_the_installers_words(jobterm):
    jobterm.write("pins.txt", "tiny==3\n")
    said = jobterm("run", "--python-env", "true", "--", "true", code=1).stderr
    assert "requirements.txt cannot be installed on this machine" in said and "tiny==3" in said
    said = jobterm("run", "--python-env", "other.txt", "--", "true", code=1).stderr
    assert "has no other.txt" in said
    assert jobterm.jobs() == [] and envs(jobterm) == []


def test_uv_builds_it_from_its_lock_on_the_members_that_can_take_the_job(lab, jobterm, cluster):
    jobterm.write("pyproject.toml", PYPROJECT)
    jobterm.write("pins.txt", "tiny==2\n")
    subprocess.run([UV, "lock", "--quiet"], cwd=jobterm.project, env=jobterm.env, check=True)
    shutil.copy(UV, f"{cluster.files}{lab['b'].home}/bin/uv")
    flags = ("--remote", "local,b", "--python-env", "true", "--env", "UV_OFFLINE=1")
    launched = jobterm("run", "--wait", "--shell", *flags, "--gpus", 1, "--", SHOW)
    assert "building the Python environment of uv.lock on b" in launched.stderr
    assert jobterm.log(1) == "1 launched\n" and envs(jobterm) == []
