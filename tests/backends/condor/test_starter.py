"""The script that HTCondor runs on the job's machine."""

import os
import shutil
import subprocess

from jobterm.backends.condor.layout import packaged, starter
from tests.harness import blocked_on, until

JOB = """
if [ -n "$settings_only" ]; then
  first=1 transfer=yes retries=0 resumes=0
  log_path() { echo log; }
  return 0
fi
echo "all it said" >>log
"""
NO_TRANSFER = "unpack() { :; }\nrepack() { wait; }\n"


def test_a_job_that_is_quicker_than_its_starter_keeps_its_log(tmp_path):
    """With file transfer, a log gets home only by being streamed."""
    files = {
        "jobterm-start.sh": starter(),
        "jobterm-transfer.sh": packaged("transfer.sh") + NO_TRANSFER,
        "token.sh": JOB,
        "log": "sent along, from an earlier attempt\n",
        "rm": f'#!/bin/sh\nsleep 1; exec {shutil.which("rm")} "$@"\n',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "rm").chmod(0o755)
    streamed = subprocess.check_output(
        ["sh", "jobterm-start.sh", "token"],
        cwd=tmp_path,
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        text=True,
    )
    assert streamed == "all it said\n"


def test_a_child_that_cleared_its_environment_hears_the_cancel(tmp_path):
    token = f"token{os.getpid()}"
    files = {
        "jobterm-start.sh": starter(),
        f"{token}.sh": f"""[ -z "$settings_only" ] || {{ first=1 run_dir=.; return 0; }}
            JOBTERM__TOKEN={token} sh -c 'env -i sh saver; :'""",
        "saver": f"trap ': >saved; exit' TERM; : >up; {blocked_on('leave')}",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with subprocess.Popen(["sh", "jobterm-start.sh", token], cwd=tmp_path) as process:
        try:
            until((tmp_path / "up").exists)
            process.terminate()
            until((tmp_path / "saved").exists)
        finally:
            (tmp_path / "leave").touch()
