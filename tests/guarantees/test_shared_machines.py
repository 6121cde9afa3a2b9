"""What other users can see, and what hostile text can do, on every backend."""

import json
import os
import stat
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from jobterm.actions.launch.launch import Request, launch
from jobterm.actions.launch.request import from_file
from jobterm.core.store.codec import dump_toml
from jobterm.runner.context import Context
from tests.backends.condor.end_to_end.account import end_jobs
from tests.backends.slurm.end_to_end.accounts import Account
from tests.harness import blocked_on, until

BACKENDS = ("direct", "slurm", "condor")
SECRET = f"hush{os.getpid()}"
HOSTILE = "a'b\"c $(touch pwned) `touch pwned`;touch pwned $HOME $(Cluster) %j \\ * é"
LINES = "x\n#SBATCH --array=0-3\nqueue 4\ntouch pwned\n"
ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b2J"


@pytest.fixture
def account(jobterm, cluster, tmp_path):
    with closing(Account(cluster)) as account:
        account.run("chmod 755 .")
        jobterm.use_cluster(account.ssh_config(cluster.ssh_config, tmp_path))
        yield account
        end_jobs(account)


def write_queue(jobterm, steps, **top):
    path = jobterm.project / "queue.toml"
    path.write_bytes(dump_toml({"order": "any", **top, "job": steps}))
    return str(path)


def with_secrets(folder, **keys):
    check = f'[ ${{#HF_TOKEN}} = {len(SECRET)} -a "$HF_TOKEN" = "$FROM_SHELL" ]'
    command = f"{check} && touch {folder}/up{{id}} && {blocked_on(f'{folder}/go')}"
    return {"command": command, "env": {"HF_TOKEN": SECRET}, "pass_env": ["FROM_SHELL"], **keys}


def all_that_is_shown(jobterm, ids):
    calls = [["ls"], ["ls", "--json"], ["export", *ids], ["results", *ids]]
    calls += [["show", each, *flags] for each in ids for flags in ([], ["--json"])]
    calls.append(["launch", "queue.toml", "--dry-run", "--allow-duplicate"])
    return "".join(done.stdout + done.stderr for done in (jobterm(*call) for call in calls))


def arguments_of_all_processes():
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += process.cmdline()
    return " ".join(found)


def test_the_state_is_private_and_no_secret_is_shown(jobterm):
    jobterm.env["FROM_SHELL"] = SECRET
    hidden = {"command": ["true", "--api-key", SECRET, f"db://me:{SECRET}@host"], "after": [1]}
    jobterm.home.mkdir(0o777)
    jobterm("launch", write_queue(jobterm, [with_secrets(".")]), umask=0)
    until((jobterm.project / "up1").exists)
    assert SECRET not in arguments_of_all_processes() + all_that_is_shown(jobterm, [1])
    jobterm("launch", write_queue(jobterm, [hidden]))
    assert SECRET not in all_that_is_shown(jobterm, [2])
    for path in [jobterm.home, *jobterm.home.glob("*"), *jobterm.home.glob("jobs/**/*")]:
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
    assert SECRET not in Path(jobterm.job(1)["run_dir"], "job.toml").read_text()


def test_a_shared_folder_as_the_state_folder_is_not_closed_to_others(jobterm):
    jobterm.home.mkdir()
    jobterm.home.chmod(0o1777)
    (jobterm.home / "somebody's file").touch()
    jobterm("run", "--wait", "--", "true")
    assert stat.S_IMODE(jobterm.home.stat().st_mode) == 0o1777
    assert stat.S_IMODE((jobterm.home / "runs").stat().st_mode) == 0o700


def test_no_secret_shows_on_a_cluster_or_in_the_command_log(
    jobterm, cluster, account, context, monkeypatch
):
    monkeypatch.setenv("FROM_SHELL", SECRET)
    account.run("mkdir -m 755 .jobterm")  # as a `root` on a scratch disk often is
    steps = [with_secrets(account.home, remote="cluster", backend=name) for name in BACKENDS]
    logged = []
    with closing(Context(on_command=lambda *told: logged.append(told))) as logging:
        ids = launch(logging, Request(from_file(write_queue(jobterm, steps)))).ids
    until(lambda: account.run("ls").count("up") == 3, jobterm.jobs, 120)
    listings = "scontrol show job; sacct -P -o SubmitLine; condor_q -allusers -long"
    public = cluster.run(listings, host="cluster-neighbour") + arguments_of_all_processes()
    assert logged and SECRET not in public + repr(logged) + all_that_is_shown(jobterm, ids)
    assert account.run("find .jobterm -mindepth 1 -maxdepth 1 -perm /077") == ""
    assert account.run(f"grep -rl {SECRET} .jobterm")
    assert not cluster.run(f"grep -rls {SECRET} {account.home}", "cluster-neighbour", check=False)
    account.run("touch go")
    jobterm("wait", *ids)


def hostile_steps(jobterm, **where):
    (jobterm.project / HOSTILE).mkdir(exist_ok=True)
    jobterm.write(f"{HOSTILE}/kept")
    keys = {"cwd": HOSTILE, "env": {"V": "{p}"}, "lock": HOSTILE + LINES, **where}
    name = f"{where.get('backend')} {HOSTILE}{LINES}{ESCAPES}"
    code = 'printf "%s|" {p} "{p}" \'{p}\' "$V" "$JOBTERM_P"'
    return [
        {"name": f"-{name}", "command": code, "log": f"logs/{{id}} {HOSTILE}", **keys},
        {"name": name, "command": ["printf", "%s|", *["{p}"] * 5], **keys},
    ]


def check_hostile_text(jobterm, steps):
    value = HOSTILE + LINES + ESCAPES
    ids = jobterm.ids("launch", write_queue(jobterm, steps, params={"p": value}, name=value))
    waiting = jobterm("wait", *ids)
    for job in jobterm.jobs():
        yield job, f"{value}|" * 5
    shown = all_that_is_shown(jobterm, ids[:2]) + waiting.stderr
    assert len(jobterm.jobs()) == len(steps)
    assert not [line for line in shown.split("\n") if set(line) & set("\x1b\x07\x9b")]


def test_no_name_path_or_parameter_becomes_shell_or_an_escape(jobterm):
    for job, expected in check_hostile_text(jobterm, hostile_steps(jobterm)):
        assert Path(job["log"]).read_text() == expected
    assert not list(jobterm.home.parent.rglob("pwned"))


def test_nor_an_sbatch_line_or_a_submit_command(jobterm, account):
    places = ({"remote": "cluster", "backend": name} for name in BACKENDS)
    steps = [step for place in places for step in hostile_steps(jobterm, **place)]
    for job, expected in check_hostile_text(jobterm, steps):
        account.write("path", job["log"])
        assert account.run('cat "$(cat path)"') == expected
    assert not account.run("find . -name pwned")
    assert account.run("stat -c %a .jobterm") == "700\n"
    assert len(account.run("sacct -nX -o JobID").split()) == 2


@pytest.mark.parametrize("host", ["-oProxyCommand=touch pwned", "a;touch pwned", "$(id)@a", "a\nb"])
def test_no_host_name_becomes_an_option_of_ssh(jobterm, host):
    # With a stand-in for ssh, a name that slipped through would go nowhere.
    jobterm.write("bin/ssh", "#!/bin/sh\ntouch pwned; exit 255\n").chmod(0o755)
    jobterm.env |= {"PATH": f"{jobterm.project}/bin:{jobterm.env['PATH']}"}
    for flag in ("--remote", "--hosts"):
        assert "is not a host" in jobterm("run", f"{flag}={host}", "--", "true", code=2).stderr
    jobterm.configure(f"remote.named.host = {json.dumps(host)}")
    assert "is not a host" in jobterm("ls", "--remote", "named", code=2).stderr
    assert not (jobterm.project / "pwned").exists()
