import os
import re
import shutil
import socket
import subprocess
import tomllib
from pathlib import Path

import pytest

from jobterm.backends.direct.execution import claim
from jobterm.backends.script.build import run_script
from jobterm.backends.script.library import library_text
from jobterm.backends.script.options import ScriptOptions
from jobterm.backends.script.status import ALREADY_CLAIMED
from jobterm.core.resolve import attempt_dir, log_path
from jobterm.core.spec import Container
from tests.backends.script.running import Run

NASTY = "a b'\"$(touch hacked)`touch hacked`;*\\\n\udcff"


def again(job, **changes):
    following = job.attempt._replace(number=job.attempt.number + 1, **changes)
    return job._replace(attempts=(*job.attempts[:-1], job.attempt._replace(started=1), following))


def test_a_success_and_a_failure_are_recorded(bench):
    good, bad = bench.run("echo out; echo err >&2"), bench.run("exit 3")
    assert (good.code, good.outcome.state, good.log) == (0, "done", "out\nerr\n")
    assert good.outcome.started <= good.outcome.ended
    assert (bad.code, bad.outcome.state, bad.outcome.exit_code) == (3, "failed", 3)
    assert tomllib.loads(Path(bad.job.run_dir, "job.toml").read_text())["command"] == "exit 3"


def test_a_missing_program_and_a_crash_fail(bench):
    assert bench.run(["no-such-program"]).outcome.exit_code == 127
    assert bench.run("kill -KILL $$").outcome.exit_code == 137


def test_arguments_and_values_arrive_exactly(bench):
    command = ["printf", "[%s]", NASTY, "", "{x}", "{attempt:02d}", "{{x}}"]
    assert bench.run(command, {"x": NASTY}).log == f"[{NASTY}][][{NASTY}][01][{{x}}]"
    text = 'printf \'[%s]\' {x} \'{x}\' "{x}" "$V" "$JOBTERM_X"'
    assert bench.run(text, {"x": NASTY}, env={"V": "{x}"}).log == f"[{NASTY}]" * 5
    assert os.listdir(bench.work) == []


@pytest.mark.parametrize("options", [{}, {"folder_made": True}, {"packed": True}], ids=str)
def test_spawning_twice_runs_once(bench, options):
    job = bench.job("echo stale >over; echo fresh >over; echo ran >>count")
    if "folder_made" in options:
        os.makedirs(attempt_dir(job))
    runs = [bench.start(job, **options) for _ in range(4)]
    assert sorted(run.finish().code for run in runs) == [0, *[ALREADY_CLAIMED] * 3]
    assert (bench.work / "count").read_text() == "ran\n"
    assert (bench.work / "over").read_text() == "fresh\n"


def test_the_runner_and_a_script_cannot_both_claim_an_attempt(bench):
    taken, begun = bench.job("echo taken >>count"), bench.job("echo begun >>count")
    os.makedirs(attempt_dir(begun))
    assert claim(taken)
    codes = [bench.start(job, folder_made=True).finish().code for job in (taken, begun)]
    assert codes == [ALREADY_CLAIMED, 0]
    assert not claim(begun)
    assert (bench.work / "count").read_text() == "begun\n"


def test_the_usual_path_needs_no_program_but_mkdir(bench):
    for tool in bench.tools.iterdir():
        if tool.name not in ("sh", "bash", "mkdir", "true"):
            tool.unlink()
    run = bench.start(bench.job(["true"]), timestamps=False, devices="").finish()
    assert (run.code, run.log, run.outcome.state) == (0, "", "done")


def test_a_script_with_a_library_is_short_and_keeps_a_points_time(bench):
    (library := bench.work / "library").write_text(library_text())
    options = {"library": str(library), "packed": True, "watchdog": True}
    job = bench.job('cat "$JOBTERM__PYTHON/sitecustomize.py"; sleep 600', time=1)
    run = bench.start(job, **options).finish()
    assert run.outcome.cause == "timeout"
    assert run.log.startswith('"""Each Python of a job imports this first.')
    assert len(run_script(job, ScriptOptions(**options))) < len(library_text()) / 2


@pytest.mark.parametrize("shell", ["bash"])
def test_a_sourced_point_is_timed_out_without_harm_to_its_worker(bench):
    job = bench.job("echo a; echo b >/dev/stderr; exec env -i /bin/sleep 600", time=1)
    (point := bench.folder / "point").write_text(
        run_script(job, ScriptOptions(watchdog=True, packed=True))
    )
    worker = 'sleep 600 >/dev/null & other=$!; (. "$0" 1); echo $?; kill $other && echo alive'
    argv = [bench.tools / "bash", "-c", worker, point]
    said = subprocess.check_output(argv, env=bench.environment, start_new_session=True, timeout=90)
    run = Run(job, None)
    assert (said.split(), run.outcome.cause, run.log) == ([b"143", b"alive"], "timeout", "a\nb\n")


def test_the_job_sees_its_gpus_and_no_input(bench):
    job = bench.job('echo "$CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER {gpus}"; cat', gpus=2)
    assert bench.start(job, devices="1,3").finish().log == "1,3 PCI_BUS_ID 2\n"


def test_setup_runs_first_and_its_failure_stops_the_job(bench):
    assert bench.run(["printenv", "A"], setup="export A=$#").log == "0\n"
    failed = bench.run("echo ran", setup="false\necho went on")
    assert (failed.outcome.state, failed.log) == ("failed", "")


def test_a_result_that_is_missing_fails_the_job(bench):
    missing = bench.run("true", creates="out {node_rank}.json")
    assert (missing.code, missing.outcome.state) == (1, "failed")
    assert "did not create out 0.json" in missing.outcome.reason
    assert bench.run(["touch", "out 0.json"], creates="out {node_rank}.json").code == 0


def in_a_copy(bench, command):
    """A job in a frozen copy, where its result is a link to the project."""
    copy, work = bench.folder / "copy", str(bench.work)
    if not copy.exists():
        copy.mkdir()
        (copy / "out").symlink_to(bench.work / "out")
    job = bench.job(command, creates="out")
    job = job._replace(place=job.place._replace(project=work, frozen=str(copy)))
    return bench.start(job).finish()


def test_a_result_that_was_not_made_in_a_copy_can_be_made_later(bench):
    assert "did not create out" in in_a_copy(bench, "true").outcome.reason
    assert os.listdir(bench.work) == []
    assert in_a_copy(bench, "echo 1 >out").outcome.state == "done"


def test_a_result_saved_by_rename_leaves_the_copy_whole_or_not_at_all(bench):
    save = "seq 9999 >draft; mv draft out"
    fill_disk = f"{shutil.which('prlimit')} --core=0 --fsize=9999 --pid $PPID"
    assert in_a_copy(bench, f"{save}; {fill_disk}").outcome.reason.endswith("is the disk full?")
    assert os.listdir(bench.work) == []
    assert in_a_copy(bench, save).outcome.state == "done"
    assert os.listdir(bench.work) == ["out"]
    assert (bench.work / "out").read_text().endswith("9999\n")


def test_a_result_saved_by_rename_replaces_that_of_an_earlier_launch(bench):
    (bench.work / "out").write_text("old")
    os.utime(bench.work / "out", (1000, 1000))
    assert in_a_copy(bench, "echo new >draft; mv draft out").outcome.state == "done"
    assert (bench.work / "out").read_text() == "new\n"


def test_a_folder_or_a_log_that_cannot_be_used_is_named(bench):
    assert "gone" in bench.run("true", cwd="nowhere").outcome.reason
    (bench.work / "file").touch()
    assert "cannot be written" in bench.run("true", log="file/log").outcome.reason


def test_an_earlier_log_is_kept(bench):
    first = bench.run("echo attempt {attempt}", log="logs/{name}.log")
    second = bench.start(again(first.job)).finish()
    assert second.log == "attempt 2\n"
    assert Path(log_path(second.job.with_attempt(started=2), 1)).read_text() == "attempt 1\n"


def test_a_later_attempt_resumes_from_the_newest_checkpoint(bench):
    keys = {"checkpoint": "*.pt", "resume_args": ("--from", "{checkpoint}")}
    first = bench.run(["printf", "[%s]", "go"], **keys)
    second = bench.start(again(first.job)).finish()
    for age, name in enumerate(["a new.pt", "z old.pt"]):
        (bench.work / name).touch()
        os.utime(bench.work / name, (1000 - age, 1000 - age))
    third = bench.start(again(second.job)).finish()
    fresh = bench.start(again(third.job, fresh=True)).finish()
    logs = [run.log for run in (first, second, third, fresh)]
    assert logs == ["[go]", "[go]", "[go][--from][a new.pt]", "[go]"]


def test_a_checkpoint_may_be_named_after_its_rank_and_given_in_env(bench):
    keys = {"checkpoint": "rank{node_rank}-*.pt", "env": {"FROM": "{checkpoint}"}}
    first = bench.run("touch rank0-1.pt rank1-2.pt; echo $FROM", **keys)
    assert bench.start(again(first.job)).finish().log == "rank0-1.pt\n"


def test_numbers_known_at_run_time_work_in_arithmetic_and_here_documents(bench):
    command = "echo $(({attempt} + {node_rank} + 1)) '{attempt}'; cat <<END\nf({attempt:02d})\nEND"
    assert bench.run(command).log == "2 1\nf(01)\n"


def test_the_scripts_own_variables_replace_none_of_the_jobs(bench):
    (bench.tools / "docker").symlink_to(Path(__file__).with_name("engine.sh"))
    (bench.work / "a.pt").touch()
    containers = (Container("image-a", mounts=("/data",)),)
    job = again(bench.job(["env"], container=containers, checkpoint="*.pt", log="log", time=600))
    words = re.findall(r"\b[a-z][a-z_]*\b", run_script(job, ScriptOptions(watchdog=True)))
    names = {word for word in words if not word.startswith("jobterm_")}
    bench.environment |= dict.fromkeys(names, "mine")
    lines = bench.start(job, watchdog=True).finish().log.splitlines()
    assert {name for name in names if f"{name}=mine" not in lines} == set()


@pytest.mark.parametrize("shell", ["bash"])
def test_shell_options_of_a_login_profile_do_not_reach_the_script(bench):
    (bench.folder / ".bash_profile").write_text("set -o errexit -o nounset -o noclobber -o noglob")
    (bench.work / "a.pt").touch()
    keys = {"checkpoint": "*.pt", "resume_args": ("{checkpoint}",)}
    job = again(bench.job("echo {resume_args}; exit 3", **keys))
    run = bench.start(job, login=True).finish()
    assert (run.log, run.status.get("exit")) == ("a.pt\n", "3")


def test_jobs_never_share_a_port(bench):
    command = "echo port {master_port}; until [ -e leave ]; do sleep 0.1; done"
    first_choice = 20000 + os.getpid() % 10000
    with socket.create_server(("127.0.0.1", first_choice)):
        runs = [bench.start(bench.job(command)._replace(id=first_choice)) for _ in range(4)]
        ports = {int(run.saying("\n").log.split()[1]) for run in runs}
    assert len(ports - {first_choice}) == 4
    (bench.work / "leave").touch()
    assert [run.finish().code for run in runs] == [0] * 4
    assert not any(os.path.exists(f"/tmp/.jobterm-port-{port}") for port in ports)
