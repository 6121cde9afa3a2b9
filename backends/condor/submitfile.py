"""A user's own submit file: what condor_submit says it would queue, and what is appended to it."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from shlex import join, quote

from jobterm.backends.base import ScriptFacts
from jobterm.backends.condor import ads, commands, syntax
from jobterm.backends.condor.commands import Commands, passed_through
from jobterm.backends.condor.jobfiles import forwarded
from jobterm.backends.condor.layout import OVERTIME, TIME
from jobterm.backends.scheduler.scripts import (
    check_saved_form,
    local_folder,
    local_path,
    script_arguments,
    script_variables,
)
from jobterm.backends.scheduler.session import Sections, Session
from jobterm.backends.transport.files import pack, quote_path
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.resolve import filled, persistent_path
from jobterm.core.spans import Span, read_span

# A factory's processes are listed only when it is turned off.
_FACTORY = ("max_materialize", "max_idle", "materialize_max_idle")
NO_FACTORY = [word for name in _FACTORY for word in ("-append", f"{name}=")]
# The files that a job needs are not there until the project has been copied.
_NO_FILES = ("executable=/bin/true", "initialdir=.", "input=/dev/null", "transfer_input_files=")
_OURS = ("+Requirements", "My.Requirements", "dagman_log", "submit_event_user_notes")
DAGMAN_FILE = ".condor.sub"  # what condor_submit_dag adds to the name of a DAG
_LARGEST_LIST = 8 << 20


def stated(text: str, command: str) -> list[str]:
    """List each value that the file gives a command, with its macros as written."""
    joined = re.sub(r"\\[ \t]*\r?\n[ \t]*", "", text)
    return [each.strip() for each in re.findall(rf"(?im)^[ \t]*(?:{command})[ \t]*=(.*)$", joined)]


def is_factory(job: Job, text: str) -> bool:
    names = "|".join(_FACTORY)
    return any(stated(text, names)) or any(re.fullmatch(names, n) for n in passed_through(job))


def success_code(job: Job, text: str) -> str:
    """Return the exit code that means success, or nothing for the usual 0."""
    given = passed_through(job).get("success_exit_code")
    code = given or next(reversed(stated(text, "success_exit_code")), "")
    return code.lstrip("0") if code.isdecimal() else ""


def survey_lines(job: Job, name: str, folder: str, path: str, *, whole: bool = True) -> str:
    """Write the shell that `read_survey` reads. `folder` and `path` are shell words."""
    appended = [f"{command}={value}" for command, value in passed_through(job).items()]
    appended += () if whole else _NO_FILES
    flags = join([*(word for each in appended for word in ("-append", each)), *NO_FACTORY])
    making = ""
    if commands.is_dag(job):  # the job is DAGMan, which goes on from a rescue file by itself
        making = f"""section "dag {name}"
(cd {folder} && $patience condor_submit_dag -no_submit -update_submit {path} 2>&1 >/dev/null ||
  echo ERROR) </dev/null
"""
        path += DAGMAN_FILE
    return f"""{making}section "text {name}"; (cd {folder} && cat {path}) 2>/dev/null
section "survey {name}"
(cd {folder} && $patience condor_submit -disable -dry-run - {flags} -file {path} && \\
  echo JOBTERM-READ) 2>&1 </dev/null |
  grep -aE '^(ProcId|JobBatchName|Iwd|Out|Err|UserLog)=|^[^=]*( |$)|ERROR'
"""


def read_survey(sections: Sections, name: str, job: Job) -> ScriptFacts:
    text, said = sections[f"text {name}"], sections[f"survey {name}"]
    script = filled(job, job.spec.script)
    if "ERROR" in (refusal := sections.get(f"dag {name}", "")):
        why = ads.complaint(refusal.removesuffix("ERROR\n"))
        raise BadInput(f"HTCondor cannot use {script}: {why}")
    if not text.strip():
        raise BadInput(
            f"Cannot read the submit file {script}: check its name, and that git does not "
            "ignore it."
        )
    if taken := next((name for name in _OURS if stated(text, re.escape(name))), None):
        raise BadInput(f"{script} sets {taken}, which jobterm needs to follow its jobs: remove it.")
    count = len(re.findall(r"(?m)^ProcId=", said))
    if "JOBTERM-READ" not in said:
        raise BadInput(f"HTCondor cannot use {script}: {ads.complaint(said)}")
    if not count:
        raise BadInput(f"{script} queues no job: check its `queue` line.")
    if count > 1 and "parallel" in map(str.lower, stated(text, "universe")):
        raise BadInput(
            f"{script} has several parts in the parallel universe, which HTCondor logs as one job: "
            "submit it with condor_submit, and jobterm will show it."
        )
    batch = re.search(r'(?m)^JobBatchName="(.*)"$', said)
    tasks = [str(each) for each in range(count)] if count > 1 else [""]
    return ScriptFacts(batch[1] if batch else "", tasks)


def output_paths(survey: str) -> Iterator[str]:
    """List each process's outputs. A dry run prints only what differs from the first process."""
    first: dict[str, str] = {}
    for ad in survey.split("\n.\n"):
        own = first | dict(re.findall(r'(?m)^(Iwd|Out|Err|UserLog)="(.*)"$', ad))
        first = first or own
        paths = (own.get(name, "/dev/null") for name in ("Out", "Err", "UserLog"))
        yield from (os.path.join(own.get("Iwd", ""), p) for p in paths if p != "/dev/null")


def inspect(session: Session, job: Job) -> tuple[ScriptFacts, str]:
    """Return what a file queues, and its text. A remote reads it among copies of what it names."""
    script, files = filled(job, job.spec.script), {}
    own = read_span(Span(local_path(job), 0, 1 << 16))
    if own and not job.spec.remote_dir:
        check_saved_form(own.data, script, "condor_submit", takes_crlf=True)
    if commands.is_dag(job):  # its submit file is written where it runs
        if not (own or job.spec.remote_dir):
            raise BadInput(f"Cannot read the DAG {script}: check its name.")
        return ScriptFacts(os.path.basename(script)), ""
    if job.spec.remote_dir:
        folder = quote_path(filled(job, os.path.join(job.spec.remote_dir, job.spec.cwd)))
        lines = survey_lines(job, "0", folder, quote_path(script))
    elif not session.transport.remote:
        path = quote(os.path.expanduser(script))
        lines = survey_lines(job, "0", quote(local_folder(job)), path)
    else:
        folder = os.path.abspath(local_folder(job))
        path = os.path.abspath(local_path(job))
        files = {f".{name}": content for name, content in _named_files(folder, path, set())}
        lines = f'receive "${{TMPDIR:-/tmp}}"; mkdir -p "$received"{quote(folder)}\n'
        there = (f'"$received"{quote(each)}' for each in (folder, path))
        lines += survey_lines(job, "0", *there, whole=False)
    sections = session.ask(lines, "read the submit file", data=pack(files))
    return read_survey(sections, "0", job), sections["text 0"]


def _named_files(folder: str, path: str, read: set[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the file, what it includes or lists from, and empty stand-ins for what it matches."""
    if path in read or not os.path.isfile(path):
        return
    read.add(path)
    with open(path, "rb") as file:
        content = file.read(_LARGEST_LIST)
    yield path, content
    text = _expanded(os.fsdecode(content))
    for line in re.findall(r"(?im)^[ \t]*(?:queue\b.*?\bfrom\b|include\b[^:\n]*:)(.*)", text):
        for word in {line.strip(), *line.rstrip("| ").split()}:
            if not os.path.isabs(word):
                named = os.path.normpath(f"{folder}/{word}")
                yield from _named_files(folder, named, read)
                if line.rstrip().endswith("|"):  # a command, which may list a folder
                    yield from _stand_ins(folder, [word, f"{word}/*"], read)
    for patterns in re.findall(r"(?im)^[ \t]*queue\b.*?\bmatching\b([^(\n]*\([^)]*|.*)", text):
        yield from _stand_ins(folder, re.findall(r"[^\s,(]+", patterns), read)


def _stand_ins(folder: str, patterns: Sequence[str], read: set[str]) -> Iterator[tuple[str, bytes]]:
    for pattern in patterns:
        for match in [] if os.path.isabs(pattern) else glob.glob(pattern, root_dir=folder):
            if (found := os.path.normpath(f"{folder}/{match}")) not in read:
                yield f"{found}/.keep" if os.path.isdir(found) else found, b""


def _expanded(text: str) -> str:
    """Fill in the macros that the file itself defines, to find the files that it names."""
    macros: dict[str, str] = {}
    lines = []
    for line in text.split("\n"):
        line = re.sub(
            r"\$\((\w+)(?::([^()]*))?\)", lambda m: macros.get(m[1].lower(), m[2] or m[0]), line
        )
        if defined := re.fullmatch(r"\s*(\w+)\s*=\s*(.{0,1000}?)\s*", line):
            macros[defined[1].lower()] = defined[2]
        lines.append(line)
    return "\n".join(lines)


def overrides(job: Job, text: str, launching: Mapping[str, str], lock_weight: str) -> Commands:
    """List what is appended for the keys that were set. `$(name)` is the file's own value."""
    spec, given = job.spec, passed_through(job)

    def own(name: str, default: str) -> str:
        return given.get(name) or f"$({name}:{default})"

    found = given | commands.resources(job)
    found["requirements"] = commands.guarded(own("requirements", "true"))
    if "require_gpus" in commands.resources(job):
        found["require_gpus"] = f"({own('require_gpus', 'true')}) && {found['require_gpus']}"
    if spec.lock:
        limits = f"{own('concurrency_limits', '')} {commands.lock(job, lock_weight)}"
        found["concurrency_limits"] = limits
    if spec.time:
        found[f"My.{TIME}"] = f"{spec.time:.0f}"
        found["periodic_remove"] = f"({own('periodic_remove', 'false')}) || ({OVERTIME})"
    if spec.retries:
        found["max_retries"] = str(spec.retries)
    if spec.log and len(set(stated(text, "executable"))) > 1:
        raise BadInput(f"`log` cannot apply to {spec.script}, which queues several clusters.")
    if words := script_arguments(job):
        found["arguments"] = syntax.arguments(_carried(words))
    if variables := _variables(job, launching):
        found["environment"] = syntax.environment(_own_environment(job, text, given), variables)
    return found


def logs(jobs: Sequence[Job]) -> Commands:
    """Give each process a `log` of its own, looked up by its number."""
    if not jobs[0].spec.log:
        return {}
    paths = {
        f"jobterm_log_{job.task or 0}": syntax.literal(persistent_path(job, job.spec.log))
        for job in jobs
    }
    return paths | dict.fromkeys(("output", "error"), "$(jobterm_log_$(Process))")


def _variables(job: Job, launching: Mapping[str, str]) -> dict[str, str]:
    """Choose the variables to add. The queue shows them, so the shell's go only by name."""
    spec = job.spec
    if not (spec.env or spec.pass_env or spec.resume_env or job.params):
        return {}
    named = {
        name: value
        for name, value in forwarded(job, launching).items()
        if name.isidentifier() and any(fnmatchcase(name, glob) for glob in spec.pass_env)
    }
    variables = named | script_variables(job)
    _carried(list(variables.values()))
    return variables


def _carried(values: list[str]) -> list[str]:
    if not all(map(syntax.can_carry, values)):
        raise BadInput(
            "A submit file's arguments and environment cannot hold a line break: "
            "remove it, or run the program as a `command`."
        )
    return values


def _own_environment(job: Job, text: str, given: Commands) -> str:
    values = set(stated(text, "environment|env"))
    if len(values) > 1 and "environment" not in given:
        raise BadInput(
            f"{job.spec.script} sets `environment` more than once, so jobterm cannot add "
            "variables to it: set them in the file."
        )
    return given.get("environment") or (values.pop() if values else "")
