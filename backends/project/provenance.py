"""What a run folder records about the code: its commit, and the changes not yet committed."""

from typing import NamedTuple

from jobterm.backends.project.root import find_project, is_work_tree

LONGEST_DIFF = 4 << 20


class Provenance(NamedTuple):
    commit: str
    diff: bytes  # of tracked files, staged or not, for `git apply`


def describe_code(project: str) -> Provenance | None:
    """None outside git, and before the first commit."""
    project = find_project(project)
    if not is_work_tree(project):
        return None
    from jobterm.backends.project.git import start

    try:
        # `git diff` would rewrite the index; diff-index never does.
        with (
            start(project, "rev-parse", "--verify", "--quiet", "HEAD") as head,
            start(project, "diff-index", "--patch", "--binary", "HEAD", "--") as changes,
        ):
            assert head.stdout and changes.stdout
            commit, diff = head.stdout.read().decode().strip(), changes.stdout.read(LONGEST_DIFF)
            if changes.stdout.read(1):
                diff += b"\n# The diff was cut here: it is longer than jobterm records.\n"
    except OSError:
        return None
    return Provenance(commit, diff) if commit else None
