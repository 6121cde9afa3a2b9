"""A frozen launch runs the code of its launch, however the job finds that code."""

import shlex
import shutil
import subprocess
import sys
import sysconfig

import pytest

from jobterm.backends.script.programs import programs, simple_commands
from tests.backends.project.helpers import commit_all, git, write

PACKAGE = {
    "pyproject.toml": '[project]\nname = "speech"\nversion = "1"\n',
    ".gitignore": ".venv\nbuilt.py\n__pycache__\n",
    "src/speech/__init__.py": "",
    "src/speech/model.py": "WORD = 'launched'\n",
    "src/speech/built.py": "",
    "x.py": "print('launched')\n",
    "env.sh": "WORD=launched\n",
    "bin/tool": "#!/bin/sh\necho launched\n",
}
IMPORT = "import speech.built, speech.model; print(speech.model.WORD)"

FINDER = """
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""


@pytest.fixture
def project(jobterm, tmp_path):
    """Its path needs quoting."""
    jobterm.project = tmp_path / "my project"
    write(jobterm.project, PACKAGE)
    (jobterm.project / "bin/tool").chmod(0o755)
    commit_all(jobterm.project)
    return jobterm.project


def edit(project):
    for name, text in PACKAGE.items():
        (project / name).write_text(text.replace("launched", "edited later"))


def printed(jobterm, ids):
    jobterm("release", *ids)
    jobterm("wait", *ids, code=None)
    return [jobterm.log(each).strip() for each in ids]


def held(jobterm, *args, **options):
    [job] = jobterm.ids("run", "--snapshot", "--hold", *args, **options)
    return job


def environment(folder, checkout, style):
    """A Python with `checkout` installed as editable, in one of setuptools' two ways."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": folder})
    files = {"__editable__.speech.pth": f"{checkout}/src\n"}
    if style == "finder":
        finder = f"MAPPING = {{'speech': '{checkout}/src/speech'}}\n{FINDER}"
        start = "import __editable___speech_finder\n"
        files = {"__editable___speech_finder.py": finder, "__editable__.speech.pth": start}
    write(folder / packages, files)
    return f"{folder}/bin/python"


@pytest.mark.parametrize("style", ["path", "finder"])
def test_an_editable_install_gives_the_frozen_code(jobterm, project, tmp_path, style):
    python = environment(project / ".venv", project, style)
    shutil.copytree(project / "src", tmp_path / "other/src")
    shutil.copy(project / "pyproject.toml", tmp_path / "other")
    elsewhere = environment(tmp_path / "venv", tmp_path / "other", style)
    activate = f". {shlex.quote(str(project))}/.venv/bin/activate"
    ids = [
        held(jobterm, "--", python, "-c", IMPORT),
        held(jobterm, "--", elsewhere, "-c", IMPORT),
        held(jobterm, "--setup", activate, "--shell", "--", f"PYTHONPATH=bin python -c '{IMPORT}'"),
    ]
    gone = held(jobterm, "--", python, "-c", IMPORT.replace("speech.built, ", ""))
    edit(project)
    edit_there = tmp_path / "other/src/speech/model.py"
    edit_there.write_text("WORD = 'another checkout'")
    assert printed(jobterm, ids) == ["launched"] * 3
    shutil.rmtree(project / "src")
    assert printed(jobterm, [gone]) == ["launched"]


def test_programs_and_search_paths_lead_to_the_copy(jobterm, project, tmp_path):
    (tmp_path / "alias").symlink_to(project)
    top, python = shlex.quote(str(project)), ["--", "python", "-c", IMPORT]
    ids = [
        held(jobterm, *python, env={"PYTHONPATH": f"{project}/src"}),
        held(jobterm, "--env", f"PYTHONPATH={tmp_path}/alias/src", *python),
        held(jobterm, "--setup", f"export PYTHONPATH={top}/src", *python),
        held(jobterm, "--", "env", f"PYTHONPATH={project}/src", *python[1:]),
        held(jobterm, "--", "python", "-u", project / "x.py"),
        held(jobterm, "--", "python", tmp_path / "alias/x.py"),
        held(jobterm, "--", project / "bin/tool"),
        held(jobterm, "--", "tool", env={"PATH": f"{project}/bin:{jobterm.env['PATH']}"}),
        held(jobterm, "--setup", f"PATH={top}/bin:$PATH", "--", "tool"),
        held(jobterm, "--setup", f". {top}/env.sh", "--shell", "--", "echo $WORD"),
        held(jobterm, "--shell", "--", f'true && timeout 60 python "{project}/x.py" | cat'),
        held(jobterm, "--", "bash", "-c", f"python {top}/x.py"),
        held(jobterm, "--sweep", "n=x", "--", "python", f"{project}/{{n}}.py"),
    ]
    edit(project)
    assert printed(jobterm, ids) == ["launched"] * len(ids)


def test_absolute_data_and_results_stay_the_real_ones(jobterm, project):
    copy = "import sys; open(sys.argv[2], 'w').write(open(sys.argv[1]).read())"
    write(project, {"copy.sh": 'cat "$1"', "cp.py": copy, "data": "old", "a.py": "", "b.py": ""})
    top = shlex.quote(str(project))
    ids = [
        held(jobterm, "--", "python", *(project / name for name in ("cp.py", "data", "a.py"))),
        held(jobterm, "--shell", "--", f"sh {top}/copy.sh {top}/data >{top}/b.py"),
    ]
    write(project, {"data": "new"})
    assert printed(jobterm, ids) == ["", ""]
    assert jobterm.read("a.py") == jobterm.read("b.py") == "new"


def test_debug_runs_the_frozen_code_too(jobterm, project):
    job = held(jobterm, "--", "python", "-c", IMPORT, env={"PYTHONPATH": f"{project}/src"})
    edit(project)
    assert jobterm("debug", job).stdout == "launched\n"


def test_the_machines_own_sitecustomize_still_runs(jobterm, project, tmp_path):
    write(tmp_path, {"site/sitecustomize.py": "print('site')"})
    job = held(jobterm, "--env", f"PYTHONPATH={tmp_path}/site", "--", "python", "x.py")
    assert printed(jobterm, [job]) == ["site\nlaunched"]


def test_what_cannot_be_frozen_is_said(jobterm, project):
    python = environment(project / ".venv", project, "path")
    write(project, {"conf.yaml": ""})

    def said(*args, **options):
        return jobterm("run", "--snapshot", "--hold", "--gpus", 0, *args, **options).stderr

    on_path = {"PATH": f"{project}/.venv/bin:{jobterm.env['PATH']}"}
    assert f"{python} is ignored, so it is not frozen" in said("--", "python", "x.py", env=on_path)
    assert "the copy lacks it" in said("--", ".venv/bin/python", "x.py")
    assert "conf.yaml is the real one" in said("--", "python", "x.py", f"-c={project}/conf.yaml")
    assert f"{project} is the real one" in said("--shell", "--", f"cd '{project}' && make")
    assert "python -I" in said("--", "python", "-I", "x.py")
    assert "frozen" not in said("--", "python", project / "x.py", "conf.yaml", project / "out")


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("python -W ignore /p/x.py /p/y.py", "python /p/x.py"),
        ("A=1 srun -o /p/log python3 -u /p/x.py >/p/y.py", "srun python3 /p/x.py"),
        ("torchrun --nproc_per_node 2 /p/x.py", "torchrun /p/x.py"),
        ("python -m torch.distributed.run --nnodes=1 /p/x.py", "python /p/x.py"),
        ("python -m black /p/x.py; cp /p/a.py /p/b.py # python /p/c.py", "python cp"),
        ("echo 'python /p/x.py'; cat <<END\npython /p/x.py\nEND", "echo cat"),
    ],
)
def test_only_what_is_run_counts_as_a_program(code, found):
    commands = [[word.text for word in each] for each in simple_commands(code)]
    assert [words[at] for words in commands for at in programs(words)] == found.split()


@pytest.mark.parametrize("backend", ["direct", "slurm", "condor", "transfer"])
def test_on_a_remote_the_projects_paths_lead_to_the_copy(
    jobterm, project, cluster, remote_folder, backend
):
    jobterm.use_cluster(cluster.ssh_config, more=f'root = "{remote_folder}"')
    flags = ["--backend", backend]
    if backend == "transfer":
        flags = ["--backend", "condor", "--condor", "should_transfer_files=YES"]
    top = shlex.quote(str(project))
    code = f"python3 {top}/x.py; tool; python3 -c '{IMPORT.replace('speech.built, ', '')}'"
    paths = ["--env", f"PYTHONPATH={project}/src", "--setup", f"PATH={top}/bin:$PATH"]
    job = jobterm.sh(code, "--remote", "cluster", *flags, *paths)
    assert jobterm.reaches(job)["state"] == "done", jobterm.log(job)
    assert jobterm.log(job).split() == ["launched"] * 3


def test_a_home_that_is_a_repository_is_not_the_project(jobterm, tmp_path):
    home = tmp_path / "home"
    write(home, {".aws/credentials": "secret", "work/a/job.sh": "ls -A . ..", ".bashrc": ""})
    commit_all(home)
    job = held(jobterm, "--", "sh", "job.sh", cwd=home / "work/a", env={"HOME": str(home)})
    assert "job.sh" in printed(jobterm, [job])[0]
    assert not list(jobterm.home.rglob("credentials"))


def test_an_ignored_folder_is_copied_if_the_job_needs_its_files(jobterm, project):
    write(project, {".gitignore": "scratch/", "scratch/y.py": "print(open('data').read())"})
    write(project, {"scratch/data": "launched"})
    scratch = project / "scratch"
    ids = [
        held(jobterm, "--", "python", "y.py", cwd=scratch),
        held(jobterm, "--", "python", "-m", "y", cwd=scratch),
        held(jobterm, "--", "python", "../x.py", cwd=scratch),
    ]
    refused = jobterm("run", "--snapshot", "--", "python", "y.py", "../x.py", cwd=scratch, code=2)
    assert "would lack y.py" in refused.stderr
    write(project, {"scratch/data": "edited later"})
    assert printed(jobterm, ids) == ["launched"] * 3


def test_a_repository_that_git_refuses_is_copied_as_git_would(jobterm, project, tmp_path):
    write(project, {"built.py": "tracked", ".git/info/exclude": "secret", "secret": ""})
    git(project, "add", "-f", "built.py")
    git(project, "config", "core.fsmonitor", f"touch {tmp_path}/ran; false")
    foreign = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1", "GIT_CONFIG_GLOBAL": "/dev/null"}
    foreign["GIT_CONFIG_NOSYSTEM"] = "1"
    command = ["--shell", "--", "test ! -e secret && cat built.py"]
    launched = jobterm("run", "--snapshot", "--hold", *command, env=foreign)
    assert "git will not read" in launched.stderr
    assert printed(jobterm, launched.stdout.split()) == ["tracked"]
    assert not (tmp_path / "ran").exists()
