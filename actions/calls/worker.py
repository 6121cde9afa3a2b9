"""Make one call on the job's machine: `python ARCHIVE [NAME=VALUE...]`.

This is the archive's `__main__`. It imports nothing of jobterm, and any Python 3 can run it as far
as the check of versions.
"""

import json
import os
import pickle
import sys

OUTCOME = "result.pickle"


def call_entry(words: "list[str]") -> str:
    """Name the archive's entry for the call that has these parameters."""
    return "calls/" + json.dumps(words)


def _read(entry: str) -> bytes:
    return __loader__.get_data(entry)  # type: ignore[name-defined, no-any-return]


def _save(pickled: bytes, problem: str = "") -> None:
    """Write a line of JSON, which says what went wrong if anything did, and then the pickle."""
    if os.environ["JOBTERM_NODE_RANK"] == "0":
        path = "{JOBTERM_RUN_DIR}/attempt-{JOBTERM_ATTEMPT}/".format(**os.environ) + OUTCOME
        with open(path + ".tmp", "wb") as file:
            file.write(json.dumps({"problem": problem}).encode() + b"\n")
            file.write(pickled)
        os.replace(path + ".tmp", path)


def _refuse(why: str) -> int:
    print("error: " + why, file=sys.stderr)
    _save(b"", why)
    return 1


def main() -> int:
    sender = json.loads(_read("sender.json"))
    version = "{}.{}".format(*sys.version_info)
    if version != sender["python"]:
        return _refuse(
            f"the function comes from Python {sender['python']}, but {sys.executable} is {version}."
            " Choose that version there, with the Executor's `python` or `setup`"
        )
    try:
        call = _read(call_entry(sys.argv[1:]))
    except OSError:
        return _refuse("a function's arguments cannot be changed: submit it again")
    sys.path[1:1] = map(os.path.abspath, sender["path"])
    import cloudpickle

    try:
        function, (args, kwargs) = pickle.loads(_read("function")), pickle.loads(call)
        _save(cloudpickle.dumps(function(*args, **kwargs)))
    except Exception as error:
        import contextlib
        import traceback

        text, pickled = traceback.format_exc(), b""
        print(text, end="", file=sys.stderr)
        with contextlib.suppress(Exception):  # the text then tells of it
            pickled = cloudpickle.dumps(error)
        _save(pickled, text)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
