"""Reading a user's own sbatch script. It is submitted as it is; this only learns what it asks.

sbatch's own reading decides. Ours serves where sbatch gives none, and for jobs that have ended.
"""

import re
import shlex
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

from jobterm.backends.scheduler.scripts import check_saved_form
from jobterm.core.errors import BadInput

Directives = Mapping[str, str]
LONGEST_SCRIPT = 4 * 1024**2  # Slurm's own default limit

_MOST_TASKS = 100_000
_ARRAY_PIECE = r"\[?\s*([0-9]{1,9})\]?(?:-([0-9]{1,9})\]?(?::0*([1-9][0-9]{0,8})\]?)?)?(?:%.*)?"

_LETTERS = """
    A=account a=array B=extra-node-info b=begin C=constraint c=cpus-per-task D=chdir d=dependency
    e=error F=nodefile G=gpus H=hold h=help i=input J=job-name k=no-kill L=licenses M=clusters
    m=distribution N=nodes n=ntasks O=overcommit o=output p=partition Q=quiet q=qos S=core-spec
    s=oversubscribe t=time V=version v=verbose W=wait w=nodelist x=exclude
"""
SHORT = {pair[0]: pair[2:] for pair in _LETTERS.split()}
# These never take the next word as their value.
_FLAGS = {
    *("hold", "help", "no-kill", "overcommit", "quiet", "oversubscribe", "version", "verbose"),
    *("wait", "exclusive", "requeue", "no-requeue", "parsable", "contiguous", "test-only", "nice"),
    *("reboot", "spread-job", "use-min-nodes", "get-user-env", "propagate", "ignore-pbs", "usage"),
}
_KNOWN = {
    *SHORT.values(),
    *_FLAGS,
    *("comment", "export", "gres", "gpus-per-node", "gpus-per-task", "mem", "mem-per-cpu"),
    *("mem-per-gpu", "cpus-per-gpu", "ntasks-per-node", "open-mode", "signal", "wrap", "cluster"),
    *("tasks-per-node", "ntasks-per-gpu", "ntasks-per-core", "ntasks-per-socket", "time-min"),
}
_SYNONYMS = {"tasks-per-node": "ntasks-per-node", "cluster": "clusters"}
_LISTED = re.compile(r"(?s)sbatch: defined options\n(.*?)sbatch: [- ]+\nsbatch: end of defined")


@cache
def long_name(name: str) -> str:
    """Find an option's full name, from its letter or from a prefix as sbatch allows."""
    name = name.lstrip("-").replace("_", "-")
    if len(name) == 1:
        return SHORT.get(name, name)
    longer = [known for known in _KNOWN if known.startswith(name)]
    name = longer[0] if len(longer) == 1 else name
    return _SYNONYMS.get(name, name)


def read_options(words: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Split words into the options that they begin with, and the rest."""
    options, rest = {}, list(words)
    while rest and rest[0].startswith("-") and rest[0].strip("-"):
        word = rest.pop(0)
        name, _, value = word.partition("=") if word[1] == "-" else (word[:2], "", word[2:])
        name = long_name(name)
        if not value and "=" not in word and rest and _takes(name, rest[0]):
            value = rest.pop(0)
        options[name] = value
    return options, rest


def _takes(option: str, word: str) -> bool:
    """Tell whether a word is the option's value. An unlisted option may be a flag."""
    return option not in _FLAGS and (option in _KNOWN or not word.startswith("-"))


@lru_cache(maxsize=256)
def submitted_with(line: str) -> tuple[Directives, Sequence[str]]:
    """Read the options and script of accounting's `SubmitLine`, which has lost its quotes."""
    return read_options(line.split()[1:])


def read_directives(data: bytes, path: str) -> Directives:
    """Read a script's #SBATCH lines; of a heterogeneous job, those of its first component."""
    _check_form(data, path)
    words: list[str] = []
    for line in data.decode(errors="surrogateescape").split("\n"):
        if line.strip() and not line.lstrip().startswith("#"):
            break
        if line.startswith("#SBATCH"):
            try:
                words += shlex.split(line[len("#SBATCH") :], comments=True)
            except ValueError:
                raise BadInput(f"{path} has a quote that is not closed, in: {line}") from None
    return read_options(words)[0]


def directives_of(data: bytes, path: str, answer: str) -> Directives:
    """Read a script, given what `sh/read_script.sh` printed for it."""
    listed = _LISTED.search(answer)
    if not listed:
        return read_directives(data, path)
    _check_form(data, path)
    pairs = re.findall(r"(?m)^sbatch: ([a-z-]+) *: (.*)$", listed[1])
    found = {_SYNONYMS.get(name, name): value for name, value in pairs}
    for ours in ("verbose", "bbf", "test-only"):
        if not re.search(rb"(?m)^#SBATCH[^#\n]*--" + ours.encode(), data):
            found.pop(ours, None)
    # sbatch has made paths absolute, in a folder that is not the job's.
    folder = answer.partition("\n")[0] + "/"
    start = found["chdir"] + "/" if "chdir" in found else folder
    for name in found.keys() & {"output", "error"}:
        found[name] = found[name].removeprefix(start)
    if "chdir" in found:
        found["chdir"] = (found["chdir"] + "/").removeprefix(folder).removesuffix("/") or "."
    if "gres" in found:
        found["gres"] = re.sub(r"(^|,)gres[:/]", r"\1", found["gres"])
    return found


def array_indices(array: str) -> list[int]:
    """List the tasks of an `--array` in any spelling that Slurm takes, such as `[1-9:2]%2,`."""
    spans = []
    for piece in filter(None, array.split(",")):
        found = re.fullmatch(_ARRAY_PIECE, piece)
        span = found and range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1))
        if not span:
            raise BadInput(f"--array={array} is not a list of indices, such as 0-9 or 1,3,5-7%2.")
        spans.append(span)
    if sum(map(len, spans)) > _MOST_TASKS:
        raise BadInput(f"--array={array} has over {_MOST_TASKS:,} tasks: split it.")
    return sorted({index for span in spans for index in span})


def _check_form(data: bytes, path: str) -> None:
    check_saved_form(data, path, "sbatch", takes_crlf=False)
    if not data.startswith(b"#!"):
        raise BadInput(f"sbatch needs {path} to begin with a line such as #!/bin/bash: add one.")
