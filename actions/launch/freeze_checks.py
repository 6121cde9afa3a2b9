"""What a frozen copy leaves out, or cannot freeze, found before the launch so as to say it."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from glob import escape, glob

from jobterm.backends.project import git
from jobterm.backends.project.ignore import is_ignored
from jobterm.backends.project.root import is_work_tree
from jobterm.backends.script.programs import assignments, inner_code, programs, simple_commands
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.resolve import call_archives, expand_home, filled, is_inside, work_dir

_CODE = r"\.(py|sh|bash|[Rr]|jl|pl|rb|js|lua|ipynb|ya?ml|toml|gin|cfg|ini)$"
_ISOLATED = r"-[BbOqsuv]*[IES][A-Za-z]*"


def own_project(job: Job) -> str:
    """The job's folder, if its project ignores it and the job needs files from it. Else "".

    An ignored folder that is only a place to work in stays part of the project, and starts empty.
    """
    review = _Review(job)
    if not review.is_left_out(review.folder):
        return ""
    words = [word.rpartition("=")[2] for command in review.commands for word in command]
    if not any(re.search(r"(^|/)\.\.(/|$)", word) for word in (*words, *review.linked_keys)):
        names = (each for word in words for each in _files_meant(word) if each[:1] not in "/~")
        return review.folder if any(review.is_left_out(review.full(n)) for n in names) else ""
    for word in review.programs():
        path = review.full(word)
        if word[:1] not in "/~" and is_inside(path, review.folder) and review.is_left_out(path):
            raise BadInput(
                f"{job.place.project} ignores {review.folder}, so its copy would lack {word}: "
                "name that in inputs (--inputs), or stop ignoring it"
            )
    return ""


def _files_meant(word: str) -> list[str]:
    """The word as a file, as a Python module, and as a program that reads a file unasked."""
    usual = {"make": ["Makefile"], "snakemake": ["Snakefile"]}.get(word, [])
    return [word, f"{word.partition('.')[0]}.py", word.partition(".")[0], *usual] if word else []


def unfrozen_notes(jobs: Sequence[Job]) -> list[str]:
    """What the user should know about the code that these frozen jobs will run."""
    notes = []
    for project in {job.place.project for job in jobs}:
        if is_work_tree(project) and git.ask(project, "ls-files", "--", ".git") is None:
            notes.append(
                f"git will not read {project}, so no commit is recorded: `git status` says why"
            )
    for job in {(job.step, job.site, job.place.project): job for job in jobs}.values():
        notes += _Review(job).notes()
    return notes


class _Review:
    """One job's commands, held against its project on this machine."""

    def __init__(self, job: Job) -> None:
        self._job, self._project = job, job.place.project
        self.folder = work_dir(job._replace(place=job.place._replace(frozen="")))
        spec = job.spec
        own = [spec.script, *spec.command] if spec.script else spec.command
        self.commands = [*_commands(job, spec.setup), *_commands(job, own)]
        self.linked_keys = [filled(job, each) for each in (*spec.inputs, *spec.outputs)]
        self.is_left_out = cache(self._is_left_out)

    def full(self, word: str) -> str:
        return os.path.normpath(os.path.join(self.folder, expand_home(word, self._job.place.home)))

    def programs(self) -> list[str]:
        return [command[at] for command in self.commands for at in programs(command)]

    def _in_project(self, path: str) -> str:
        """Its path from the project's root, or "". The last step may be a link that leads out."""
        parent, name = os.path.split(path)
        for spelling in path, os.path.join(os.path.realpath(parent), name), os.path.realpath(path):
            if is_inside(spelling, self._project):
                return os.path.relpath(spelling, self._project)
        return ""

    def _is_linked(self, path: str) -> bool:
        return any(is_inside(path, self.full(each)) for each in self.linked_keys)

    def _is_left_out(self, path: str) -> bool:
        name = self._in_project(path)
        if name in ("", ".") or not os.path.lexists(path) or self._is_linked(path):
            return False
        return not is_inside(path, self._job.place.root) and is_ignored(self._project, name)

    def notes(self) -> Iterator[str]:
        job = self._job
        if self.is_left_out(self.folder):
            yield f"{self.folder} is ignored, so it is empty in the copy but for `inputs`"
        for word in self.programs():
            if word not in call_archives(job):
                yield from self._program_notes(word)
        if job.remote:  # there, an absolute path is that machine's own
            return
        for command in self.commands:
            yield from self._path_notes(command)
        yield from self._path_notes(["true", *(filled(job, v) for v in job.spec.env.values())])
        if job.spec.script and (live := self._script_reaches()):
            yield (
                f"{job.spec.script} goes to the scheduler as it is, so code that it reaches "
                f"through {live} is not frozen: use paths relative to its folder"
            )

    def _program_notes(self, word: str) -> Iterator[str]:
        path, here = self.full(word), not (self._job.remote or self._job.spec.container)
        if "/" not in word and not os.path.isfile(path):
            path = word = (here and shutil.which(word)) or ""
        if not (path and os.path.isfile(path)):
            return
        if self._is_linked(path):
            yield f"{word} is among the inputs or outputs, which are linked and not frozen"
        elif self.is_left_out(path) and word[0] not in "/~":
            yield f"{word} is ignored, so the copy lacks it: name it, or its folder, in inputs"
        elif self.is_left_out(path):
            yield f"{word} is ignored, so it is not frozen: jobs use it as it is when they start"

    def _path_notes(self, command: list[str]) -> Iterator[str]:
        """Absolute paths that may lead to code, and may as well be meant for writing."""
        redirected = programs(command)
        for at, word in enumerate(command):
            if at - 1 in redirected and "python" in command[at - 1] and re.match(_ISOLATED, word):
                yield f"with `python {word}`, an editable install of the project is not frozen"
            path = word.rpartition("=")[2]
            if at in assignments(command) and word.startswith("PATH="):
                path = next(filter(self._is_in_copy, path.split(":")), "")
            elif at in redirected or not (command[0] in ("cd", "pushd") or re.search(_CODE, path)):
                continue
            if self._is_in_copy(path):
                yield f"{path} is the real one, not the frozen one: a relative path gives that"

    def _is_in_copy(self, word: str) -> bool:
        path = self.full(word)
        absolute = word.startswith(("/", "~/")) and os.path.exists(path) and self._in_project(path)
        return bool(absolute) and not (self._is_linked(path) or self.is_left_out(path))

    def _script_reaches(self) -> str:
        """How a scheduler's own script may get to the real project, if it can."""
        for name in "PYTHONPATH", "PATH":
            if any(map(self._is_in_copy, os.environ.get(name, "").split(":"))):
                return name
        prefix = os.path.dirname(os.path.dirname(shutil.which("python3") or "/"))
        packages = f"{escape(prefix)}/lib/python*/site-packages"
        editable = [*glob(f"{packages}/*.pth"), *glob(f"{packages}/__editable__*.py")]
        ways = {self.full(self._job.spec.script): "absolute paths"}
        for file, way in (ways | dict.fromkeys(editable, "an editable install")).items():
            with suppress(OSError), open(file, "rb") as text:
                if os.fsencode(self._project) in text.read():
                    return way
        return ""


def _commands(job: Job, command: str | Sequence[str]) -> Iterator[list[str]]:
    if isinstance(command, str):
        found = [[filled(job, word.text) for word in each] for each in simple_commands(command)]
        yield from filter(None, found)
    elif words := [filled(job, word) for word in command]:
        inner = inner_code(words)
        yield from [words] if inner is None else _commands(job, command[inner])
