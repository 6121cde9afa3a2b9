"""With file transfer, a job's log gets home only by being streamed."""

import os
import shutil
import subprocess

from jobterm.backends.condor.layout import packaged

JOB = """
if [ -n "$settings_only" ]; then
  first=1 transfer=yes
  log_path() { echo log; }
  return 0
fi
echo "all it said" >>log
"""
NO_CARGO = "unpack() { :; }\nrepack() { wait; }\n"


def test_a_job_that_is_quicker_than_its_starter_keeps_its_log(tmp_path):
    files = {
        "jobterm-start.sh": packaged("start.sh"),
        "jobterm-transfer.sh": packaged("transfer.sh") + NO_CARGO,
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
