"""Write a commented queue file that runs, or print a JSON Schema for your editor."""

import shlex
from importlib.resources import files

from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import print_json, say
from jobterm.core.errors import ActionFailed, BadInput

EXAMPLE = """jobterm init
jobterm init --schema queue > queue.schema.json"""


def configure(parser: Parser) -> None:
    parser.add_argument("file", nargs="?", default="queue.toml", metavar="FILE", help="its name")
    parser.add_argument("--schema", choices=("queue", "config"), help="print this file's schema")


def run(call: Call) -> None:
    if call.args.schema:
        from jobterm.core.files.schema import config_schema, queue_file_schema

        print_json(queue_file_schema() if call.args.schema == "queue" else config_schema())
        return
    path = call.args.file
    text = files("jobterm.cli").joinpath("starter.toml").read_text("utf-8")
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise BadInput(f"{path} is already there, and is left alone: give another name") from None
    except OSError as error:
        raise ActionFailed(f"cannot write {path}: {error.strerror}") from None
    say(f"Wrote {path}. Next: jobterm launch {shlex.quote(path)}")
