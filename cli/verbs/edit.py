"""Change a waiting job: by job flags, or with none, in $EDITOR. Any job takes --goal."""

import os
import shlex
import sys

from jobterm.actions import edit
from jobterm.actions.apply import Done
from jobterm.actions.lookup import job_of
from jobterm.cli.call import Call
from jobterm.cli.job_flags import add_job_flags, job_keys
from jobterm.cli.launching import add_set_flag, given_params
from jobterm.cli.parser import Parser
from jobterm.cli.report import report
from jobterm.core.errors import ActionFailed, BadInput, JobtermError
from jobterm.core.files.document import read_text
from jobterm.core.job import WAITING
from jobterm.core.rows import Row

USAGE = "jobterm edit JOB [JOB FLAGS] [-- COMMAND...]"
EXAMPLE = """jobterm edit 42 --gpus 2 --time 8h
jobterm edit 42 -- python train.py --epochs 50"""
TAKES_TAIL = True


def configure(parser: Parser) -> None:
    parser.takes_one_job()
    add_set_flag(parser, "change a parameter, or NAME=VALUE or --NAME VALUE in the command")
    add_job_flags(parser)


def run(call: Call) -> int:
    keys = job_keys(call, with_site=False) | ({"command": call.tail} if call.tail else {})
    params = given_params(call)
    rows = call.selected() if keys or params else [call.selected_one()]
    if call.remote is not None and any(
        call.remote not in (row.remote, row.pool or None) for row in rows
    ):
        raise BadInput("edit does not change where a job runs: `jobterm send` does")
    if keys or params or rows[0].state not in WAITING:
        return report(call, edit.edit(call.context, rows, keys, params), "Edited")
    return report(call, _in_editor(call, rows[0]), "Edited")


def _in_editor(call: Call, row: Row) -> Done:
    import subprocess
    import tempfile

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not (editor or sys.stdin.isatty()):
        raise BadInput("give job flags, such as --gpus 2, or set $EDITOR")
    job = job_of(call.context, row)
    descriptor, path = tempfile.mkstemp(".toml", f"jobterm-{row.id}-")
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(edit.editable_text(job))
    if code := subprocess.call(f"{editor or 'vi'} {shlex.quote(path)}", shell=True):
        os.unlink(path)
        raise ActionFailed(f"the editor exited with {code}, so job {row.ref} is unchanged")
    try:
        wanted = edit.from_text(call.context, job, read_text(path), path)
        done = edit.replace(call.context, [row], [wanted])
    except JobtermError as error:
        kind = BadInput if isinstance(error, BadInput) else ActionFailed
        raise kind(f"{error}\nJob {row.ref} is unchanged; your text is in {path}") from None
    os.unlink(path)
    return done
