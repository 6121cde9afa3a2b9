"""The package as users get it, run outside the checkout. Its libraries come from this venv."""

import shutil
import site
import subprocess
import sys
import zipfile

import pytest

from tests.harness import ROOT, until

SOURCE_FOLDERS = ("core", "backends", "runner", "actions", "api", "cli", "tui", "themes")


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree as a repository of its own, uncommitted changes included."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("src", *SOURCE_FOLDERS):
        unwanted = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=unwanted)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        run(*git, *words)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    """Built from the sdist, so that is checked too."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, clone)
    [built] = folder.glob("*.whl")
    return built


@pytest.mark.slow
def test_the_wheel_holds_every_source_file_and_nothing_else(wheel, clone):
    names = set(zipfile.ZipFile(wheel).namelist())
    packages = {name.partition("/")[0].partition("-")[0] for name in names}
    assert packages == {"jobterm", "hydra_plugins"}
    tracked = run("git", "-C", clone, "ls-files", *SOURCE_FOLDERS).splitlines()
    assert {f"jobterm/{name}" for name in tracked} | {"jobterm/py.typed"} <= names


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_launches_and_shows_its_demo(jobterm, tmp_path, request, source):
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    clone = request.getfixturevalue("clone")
    what = request.getfixturevalue("wheel") if source == "wheel" else f"git+{clone.as_uri()}"
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-deps", what)
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(site.getsitepackages()[0])

    def installed(*words):
        return run(venv / "bin/jobterm", *words, env=jobterm.env, cwd=jobterm.project)

    where = run(venv / "bin/python", "-c", "import jobterm; print(jobterm.__file__)", cwd="/")
    assert where.startswith(str(venv))
    installed("init")
    assert "all seeds are done" in installed("launch", "queue.toml", "--set=epochs=1", "--follow")
    call = "import jobterm; print(jobterm.Executor().submit(lambda: 6 * 7).result())"
    assert run(venv / "bin/python", "-c", call, env=jobterm.env, cwd=jobterm.project) == "42\n"

    tmux = ["tmux", "-S", tmp_path / "tmux", "-f", "/dev/null"]
    run(*tmux, "new-session", "-d", "-x", "140", venv / "bin/jobterm", "demo", env=jobterm.env)
    try:
        until(lambda: "Epoch" in run(*tmux, "capture-pane", "-p"))
    finally:
        run(*tmux, "kill-server")


def test_native_windows_gets_one_line_that_points_to_wsl():
    code = "import sys; sys.platform = 'win32'; from jobterm.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "WSL" in done.stderr
