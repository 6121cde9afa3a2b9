"""The part of the run script that leads a job to its frozen code, and its Pythons to the hook.

Only ways to code are redirected: programs, search paths and Python's imports. Any other absolute
path may be data or a result, and keeps its meaning.
"""

import re
from collections.abc import Mapping, Sequence
from shlex import quote

from jobterm.backends import shell
from jobterm.backends.script.library import functions, hook_version
from jobterm.backends.script.options import ScriptOptions
from jobterm.backends.script.programs import assignments, inner_code, programs, simple_commands
from jobterm.backends.script.sh_files import shell_file
from jobterm.core.job import Job
from jobterm.core.placeholders import fill
from jobterm.core.resolve import expand_home

_SETS_PATH = "PYTHONPATH="


def _hook_before(assignment: str) -> str:
    """Write the prefix that keeps the hook on a command's PYTHONPATH. An empty entry means `.`."""
    return '"$JOBTERM__PYTHON"' + ":" * (assignment != _SETS_PATH)


class Redirect:
    """Rewrites one job's commands. If it is not frozen, only a PYTHONPATH that they set."""

    def __init__(self, job: Job, values: Mapping[str, str]) -> None:
        self._job, self._values, self._frozen = job, values, bool(job.place.frozen)
        self._programs: list[str] = []

    def words(self, command: Sequence[str]) -> list[str]:
        """Rewrite an argv, and return it as shell words."""
        words = [
            '"$@"' if word == shell.RESUME_ARGS else shell.word(word, self._values)
            for word in command
        ]
        texts = [fill(word, self._values) for word in command]
        if not re.search(f"\0(/|{_SETS_PATH}|-[a-z]*c\0)", "\0".join(["", *texts, ""])):
            return words  # as most commands, which is quicker to see than their programs
        for at in programs(texts) if self._frozen else ():
            if texts[at].startswith("/"):
                words[at] = self._frozen_program(command[at])
        for at in assignments(texts):
            if command[at].startswith(_SETS_PATH):
                rest = shell.word(command[at].removeprefix(_SETS_PATH), self._values)
                words[at] = _SETS_PATH + _hook_before(texts[at]) + rest
        if (inner := inner_code(texts)) is not None:
            words[inner] = shell.word(self.code(command[inner]), self._values)
        return words

    def code(self, code: str) -> str:
        """Rewrite shell code, leaving its placeholders in."""
        edits = []
        for words in simple_commands(code) if self._frozen or _SETS_PATH in code else ():
            texts = [fill(word.text, self._values) for word in words]
            for at in programs(texts) if self._frozen else ():
                word = words[at]
                if texts[at].startswith(("/", "~/")) and not re.search(r"[$`*?\[]", word.text):
                    program = expand_home(word.text, self._job.place.home)
                    edits.append((word.start, word.end, self._frozen_program(program)))
            for word in (words[at] for at in assignments(texts)):
                if code.startswith(_SETS_PATH, word.start):
                    value = word.start + len(_SETS_PATH)
                    edits.append((value, value, _hook_before(word.text)))
        for start, end, text in sorted(edits, reverse=True):
            code = code[:start] + text + code[end:]
        return code

    def _frozen_program(self, path: str) -> str:
        """Return a shell word for a program, in the copy if the job's machine finds it there."""
        self._programs.append(path)
        return f'"$JOBTERM__PROGRAM_{len(self._programs)}"'

    def search_paths(self) -> str:
        frozen = shell_file("redirect") + "redirect_search_paths\n" if self._frozen else ""
        return frozen + shell_file("hook") + "put_hook_first\n"

    def preamble(self, options: ScriptOptions) -> str:
        """Lines to run first, once every command has been rewritten."""
        place, spec = self._job.place, self._job.spec
        shared = quote(f"{place.root}/python/{hook_version()}")
        # Neither a container nor HTCondor's scratch folder reaches jobterm's own folder.
        folders = ("" if spec.container or spec.remote_dir else shared) + ' "$jobterm_here/python"'
        frozen = {"JOBTERM__PROJECT": place.project, "JOBTERM__COPY": place.frozen}
        return (
            shell.exports(frozen if self._frozen else {})
            + 'export JOBTERM__WRITTEN="$jobterm_run/attempt-$JOBTERM_ATTEMPT/written"\n'
            + functions("hook", options)
            + f"install_hook {folders}\nput_hook_first\n"
            + (functions("redirect", options) + "redirect_search_paths\n" if self._frozen else "")
            + "".join(
                f"find_frozen {shell.word(path, self._values)}\n"
                f'export JOBTERM__PROGRAM_{number}="$_frozen"\n'
                for number, path in enumerate(self._programs, 1)
            )
        )
