"""Steps whose points come from elsewhere: a sheet, files, a draw, or the steps that they follow."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from graphlib import TopologicalSorter

from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.files import sampling, sheets
from jobterm.core.files.keys import parse_key
from jobterm.core.files.queuefile import QueueFile
from jobterm.core.files.sweep import MAX_JOBS, FileFinder, Point, Step, Sweep
from jobterm.core.graph import sequence_as_edges
from jobterm.core.placeholders import fill


@contextmanager
def _blaming(queue: QueueFile, step: Step, key: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        problem = str(error).removeprefix(f"{key}: ")
        raise BadInput(f"{queue.where(step.number, key)}{key}: {problem}") from None


def with_sources(
    queue: QueueFile, steps: Sequence[Step], params: Mapping[str, str], find_files: FileFinder
) -> list[Step]:
    """Read each step's `sweep_from`, and find the steps that it names."""
    found = []
    for step in steps:
        each, ended = (_named_steps(queue, step, key) for key in ("after_each", "after_ended"))
        step = step._replace(each_steps=each, ended_steps=ended)
        with _blaming(queue, step, "sweep_from"):
            if source := parse_key("sweep_from", step.keys.pop("sweep_from", "")):
                source = fill(source, {**queue.params, **params})
                step = _crossed(step, _source_points(queue, step, source, find_files))
        found.append(step)
    return found


def _named_steps(queue: QueueFile, step: Step, key: str) -> tuple[int, ...]:
    numbers = {name: number for number, name in enumerate(queue.step_names) if name}
    with _blaming(queue, step, key):
        names = parse_key(key, step.keys.pop(key, []))
        for name in names:
            if name not in numbers:
                raise BadInput(
                    f"no step of this file is named '{name}'.{did_you_mean(name, numbers)}"
                )
        if names and key == "after_each" and queue.on_failure == "stop":
            raise BadInput('a failure holds only its own line: remove on_failure = "stop"')
    own = {step.number} if key not in queue.steps[step.number] else set()  # as from [defaults]
    return tuple(sorted({numbers[name] for name in names} - own))


def _source_points(queue: QueueFile, step: Step, source: str, find: FileFinder) -> list[Point]:
    if not sheets.is_pattern(source):
        if "*" in source:
            raise BadInput(f"name what varies in it, as in {source.replace('*', '{sample}', 1)}")
        return sheets.sheet_points(os.path.join(queue.folder, os.path.expanduser(source)))
    keys = step.keys
    cwd, there = (str(keys.get(key, "")) for key in ("cwd", "remote_dir"))
    # A relative path is in the project, which a remote gets from here.
    remote = keys.get("remote", "") if there or source.startswith(("/", "~")) else ""
    remote = remote if isinstance(remote, str) else remote[0]
    remote = "" if remote == "local" else remote
    folder = os.path.join(there if remote else queue.folder, cwd)
    if points := sheets.pattern_points(source, find(remote, folder, sheets.as_glob(source))):
        return points
    raise BadInput(f"no file fits {source} {f'on {remote}' if remote else f'in {folder}'}")


def _crossed(step: Step, points: list[Point]) -> Step:
    if both := sorted(points[0].keys() & set(step.sweep.names)):
        raise BadInput(f"'{both[0]}' is an axis of `sweep` too: rename one")
    _check_size(len(points) * len(step.sweep.points))
    crossed = [point | own for point in points for own in step.sweep.points]
    return step._replace(sweep=step.sweep._replace(points=crossed), given=tuple(points[0]))


def _check_size(count: int) -> None:
    if count > MAX_JOBS:
        raise BadInput(f"this would make {count:,} jobs, and a launch has at most {MAX_JOBS:,}")


def with_points(queue: QueueFile, steps: Sequence[Step]) -> list[Step]:
    """Draw the samples, and give each step that follows others point by point their points."""
    done: dict[int, Step] = {}
    for number in TopologicalSorter({s.number: s.each_steps for s in steps}).static_order():
        with _blaming(queue, steps[number], "samples"):
            step = _drawn(steps[number])
        with _blaming(queue, step, "after_each"):
            done[number] = _following(step, [done[each] for each in step.each_steps])
    found = [done[number] for number in range(len(steps))]
    has_lines = any(step.each_steps for step in found)
    if not (queue.order == "sequence" and has_lines):
        return found
    pairs = zip(found, sequence_as_edges(found), strict=True)
    return [step._replace(ended_steps=ended) for step, ended in pairs]


def _drawn(step: Step) -> Step:
    count = parse_key("samples", step.keys.pop("samples")) if "samples" in step.keys else 0
    learns = parse_key("search", step.keys.pop("search", "random")) != "random"
    needs = {
        "`samples`, the number of points to try": count,
        'a `goal`, such as "min val_loss"': step.keys.get("goal"),
        "a `sweep` of axes alone, with no list of points or sheet": len(step.sweep.points) == 1,
    }
    if learns and (lacking := [need for need, is_met in needs.items() if not is_met]):
        raise BadInput(f"a search needs {', and '.join(lacking)}")
    if not count:
        return step
    _check_size(count)
    space = sampling.space_of(step.sweep) if learns else {}
    return step._replace(sweep=Sweep(sampling.drawn(step.sweep, count)), samples=count, space=space)


def _following(step: Step, earlier: Sequence[Step]) -> Step:
    """Cross a step with the points of these earlier ones, unless it has one of their axes."""
    if any(each.space for each in earlier):
        raise BadInput("a search's points are not known at launch: use `after`")
    theirs: list[Point] = [{}]
    for each in earlier:
        _check_size(each.sweep.size)
        theirs = _joined(theirs, each.sweep.expand())
    if not theirs:
        raise BadInput("those steps have no point in common")
    if not earlier or theirs[0].keys() & set(step.sweep.names):
        return step
    return _crossed(step, theirs)


def _joined(left: list[Point], right: list[Point]) -> list[Point]:
    shared = sorted(left[0].keys() & right[0].keys()) if left else []
    index: dict[tuple[str, ...], list[Point]] = {}
    for point in right:
        index.setdefault(tuple(point[name] for name in shared), []).append(point)
    pairs = [(a, index.get(tuple(a[name] for name in shared), [])) for a in left]
    _check_size(sum(len(matches) for _, matches in pairs))
    return [a | b for a, matches in pairs for b in matches]
