"""The part of the run script that decides whether an attempt resumes, and from which checkpoint."""

from collections.abc import Mapping
from shlex import quote

from jobterm.backends import shell
from jobterm.backends.script.sh_files import shell_file
from jobterm.core.job import Attempt, Job
from jobterm.core.resolve import expand_home, known_values, work_dir

_KEEP_IF_NEWEST = """\
  [ -n "$JOBTERM_CHECKPOINT" ] && [ "$JOBTERM_CHECKPOINT" -nt "$_found" ] ||
    JOBTERM_CHECKPOINT=$_found
"""


def last_fresh(job: Job) -> int:
    """The number of the latest attempt that started from nothing."""
    return max((each.number for each in job.attempts if each.fresh), default=1)


def newest_checkpoint(job: Job, values: Mapping[str, str]) -> str:
    """Write the shell that sets JOBTERM_CHECKPOINT, never to one that a fresh start rejected."""
    if not job.spec.checkpoint:
        return ""
    stamp = _fresh_stamp(job)
    marking = f"[ -e {stamp} ] || true >{stamp}\n" if _since_asked(job)[0].fresh else ""
    search = _search(job, values)
    return f"{marking}if [ $JOBTERM_ATTEMPT -gt {last_fresh(job)} ]; then\n{search}fi\n"


def print_newest_checkpoint(job: Job) -> str:
    """Return a script of its own that prints what `newest_checkpoint` would find now."""
    values = known_values(job)
    about = f"jobterm_run={quote(job.run_dir)} JOBTERM_ATTEMPT={job.attempt.number}"
    return (
        f"{about} JOBTERM_NODE_RANK=0 JOBTERM_CHECKPOINT=\n"
        f"cd {quote(work_dir(job))} || cd {quote(work_dir(job, persistent=True))} || cd /\n"
        f'{_search(job, values)}printf %s "$JOBTERM_CHECKPOINT"'
    )


def _fresh_stamp(job: Job) -> str:
    return f'"$jobterm_run/.fresh-{last_fresh(job)}"'


def _search(job: Job, values: Mapping[str, str]) -> str:
    pattern = shell.glob(expand_home(job.spec.checkpoint, job.place.home), values)
    usable = f'[ -e "$_found" ] && ! [ {_fresh_stamp(job)} -nt "$_found" ]'
    return f"for _found in {pattern}; do\n  {usable} || continue\n{_KEEP_IF_NEWEST}done\n"


def on_resume(job: Job, lines: str) -> str:
    """Wrap shell lines so that they run only if this attempt goes on from an earlier one."""
    if job.spec.checkpoint:
        return f'if [ -n "$JOBTERM_CHECKPOINT" ]; then\n{lines}fi\n'
    attempts = _since_asked(job)
    if attempts[0].fresh and not any(each.automatic == "auto_resume" for each in attempts):
        # With no pattern, nothing tells a new checkpoint from the rejected one: retries stay fresh.
        interrupted = f"! only_crashed_since {job.attempt.number}"
        return f"{shell_file('fresh')}if {interrupted}; then\n{lines}fi\n"
    return f"if [ $JOBTERM_ATTEMPT -gt {last_fresh(job)} ]; then\n{lines}fi\n"


def _since_asked(job: Job) -> tuple[Attempt, ...]:
    """The attempt that the user last asked for, and the automatic ones after it."""
    asked = (index for index, each in enumerate(job.attempts) if not each.automatic)
    return job.attempts[max(asked, default=0) :]
