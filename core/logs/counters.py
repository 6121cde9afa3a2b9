"""Finding the counters in a line: `Epoch 3/10`, `step 40 of 500`, progress bars.

These functions get a line's shape, in which every digit is 0, and answer with counters.
"""

import re
from typing import NamedTuple

from jobterm.core.logs.lines import NESTED

Extent = tuple[int, int]  # where in a line something starts and ends

# From the outermost loop inwards.
CUSTOM, RUN, EPOCH, STEP, BAR, BATCH = range(6)

_LEVELS = {
    **dict.fromkeys(["fold", "trial"], RUN),
    **dict.fromkeys(["epoch", "ep", "round", "generation"], EPOCH),
    **dict.fromkeys(["step", "iter", "iteration", "it", "itr", "update", "episode"], STEP),
    **dict.fromkeys(["timestep", "progress", "processed"], STEP),
    **dict.fromkeys(["batch", "minibatch"], BATCH),
}
_COUNT = r"0{1,3}(?:,000){1,4}(?!0)|0{1,15}"
_FRACTION = re.compile(
    rf"(?<![0.,/])({_COUNT})(?:\.0{{1,4}})?(?: {{0,8}}/ {{0,8}}| (?:out )?of )({_COUNT})"
    r"(?:(?= ?(epoch|step|iteration|iter|episode|batch)e?s?\b(?! ?[:=/\[]| +0))|(?![\w/%]|[.:-]\w))"
)
_SCALED = r"\bprogress\b[a-z :]{0,8}(0{1,3}(?:\.0+)?[km]?)it/(0{1,3}(?:\.0+)?[km]?)it\b"
_PERCENT = re.compile(r"\bprogress[:= ] {0,3}(0{1,3})(?:\.0+)? ?%(?!\|)")
_OPEN_EPOCH = re.compile(
    r"""(?<![\w/'"=-])epoch[ :=#\[]{0,6}(0{1,9})(?![\w/]|[.-]\w| ?/| of )"""
    r"|(?<![\w/.=-])(0{1,9})epoch\b|\btrain(?:ing)?:? \[?(0{1,9})\]? ?\[ *0+/"
)
_OPEN_STEP = re.compile(
    r"(?:(?<![\w/.=-])(?:(?:train/|trainer/)?global[_ ]|(?:total|num)[_ ](?=timesteps|updates))?"
    r"""(?:step|iter|iteration|itr|update|episode|timestep|(?<=[_ ])(?:timestep|update)s)['"]?"""
    rf"""[ :=#\[(|]{{1,24}}['"]?|^\[(?=0+\]\t)|^(?=0+:\t))({_COUNT})(?![\w/]|[.,-]0| ?/| of )"""
)
_PLANNED_STEPS = re.compile(
    r"(?<![\w/`-])(?:--|[a-z]+\.)?(?:max|total|num|n|train)(?:[_ ](?:train|training|optimization))?"
    r"""[_ ](?:steps|iters?|iterations|updates?|timesteps)['"]?"""
    rf" {{0,24}}[:=] ?({_COUNT})(?![\w/.-])"
)
_PLANNED_EPOCHS = re.compile(
    r"""(?<![\w/`-])(?:(?:max|num|n|total|num_train)[_ ])?epochs['"]? ?[:=] ?(0{1,9})(?![\w/.-])"""
)
_ALL_EPOCHS_RUN = re.compile(r"max_epochs=(0{1,9})`? reached")
_LABEL = re.compile(r"""(?:^|[^a-z/.-])([a-z]+)(?:\(train\))?['"]?[\s:=#\[(]*$""")
_TQDM = re.compile(
    r"0%(?:\|[^|]{0,500}\|| [━╸╺─]{5,200}|(?= 0+/0+ \[))"
    r" *(0{1,15}(?:(?:\.0+)?[km])?)(?:\.0+)?/(0{1,15}(?:(?:\.0+)?[km])?)(?:\.0+)?"
    r"(?: \[(?:([0:]{5,12})<([0:]{5,12})?)?([^,\]]*,[^,\]]*)?|\s*$| 0+\.0+(?:it/s|s/it))"
)
_DRAWN = re.compile(r" *(?:[━╸╺]{5}|\[[=>.]{5}|- 0+m?s\b)")
_AFTER_DRAWN = re.compile(r"[━╸╺] +(?:0+% +)?$")
_KERAS_ETA = re.compile(r"(?:━|eta:) (0+(?::00){1,2}|0+s)\b")
# Loops that are not the job's main work.
_SIDE = re.compile(
    r"(?<![a-z])(?:val(?![a-z_])|valid|eval|test|sanity|warm|load|download|upload|fetch|sav"
    r"|writ|extract|tokeni|pre-?process|map\b|filter|resolv|scan|cach|compil|captur|build|retr[yi]"
    r"|generating \w+ split|casting|finding|install|accum|best|resum|restor|skip|patience)"
)
_BEGINS = re.compile(r"\b(?:start|started|starting|starts|begin|beginning|begins)\b")
_ENDED = re.compile(r"\b(?:done|finished|completed?|took|ended|end of|reached|results)\b")


class Counter(NamedTuple):
    """Where one counter is in a line."""

    name: str
    level: int
    done: Extent
    total: Extent | None  # None for a percentage
    bar: bool = False
    nested: bool = False
    elapsed: Extent | None = None
    eta: Extent | None = None
    inclusive: bool = False  # it counts from 0 up to its total
    begins: bool = False  # the line says that this round is only starting
    around_epochs: bool = False  # `step 370/10000, epoch 0`


def find_counters(shape: str, has_metrics: bool) -> tuple[Counter, ...]:
    """Find the counters in a line's shape, which is in lower case."""
    if ended := " reached" in shape and _ALL_EPOCHS_RUN.search(shape):
        return (Counter("reached", EPOCH, ended.span(1), ended.span(1)),)
    bar = _TQDM.search(shape) if "0%" in shape else None
    if bar:
        return _tqdm_counters(shape, bar)
    if scaled := "it/0" in shape and re.search(_SCALED, shape):
        return (Counter("progress", BAR, scaled.span(1), scaled.span(2), True),)
    if percent := "progress" in shape and _PERCENT.search(shape):
        if not _is_side_work(shape[: percent.start()]):
            return (Counter("progress", STEP, percent.span(1), None),)
        return ()
    return _fractions(shape, has_metrics)


def find_open_epoch(shape: str) -> Extent | None:
    """Find an epoch's number that comes with no total."""
    found = _OPEN_EPOCH.search(shape) if "epoch" in shape or "train" in shape else None
    if not found or _is_side_work(shape[: found.start()]):
        return None
    return found.span(found.lastindex or 0)


def find_open_step(shape: str) -> Extent | None:
    """Find a step's number that comes with no total."""
    found = _OPEN_STEP.search(shape)
    return found.span(1) if found and not _is_side_work(shape[: found.start()]) else None


def find_planned_steps(shape: str) -> Extent | None:
    """Find the total that a job gives among its settings, as in `max_steps=8000`."""
    found = (
        _PLANNED_STEPS.search(shape)
        if "step" in shape or "ter" in shape or "upd" in shape
        else None
    )
    if not found or found[0].startswith(
        ("num_time", "num_upd", "num upd", "env.", "num_steps", "n_steps")
    ):
        return None  # a counter, or the length of an episode or a rollout
    return None if _is_side_work(shape[: found.start()][-8:]) else found.span(1)


def find_planned_epochs(shape: str) -> Extent | None:
    """Find the total that a job gives among its settings, as in `epochs=200`."""
    found = _PLANNED_EPOCHS.search(shape) if "epochs" in shape else None
    return found.span(1) if found and not _is_side_work(shape[: found.start()][-8:]) else None


def says_ended(shape: str) -> bool:
    return _ENDED.search(shape) is not None


def _tqdm_counters(shape: str, bar: re.Match[str]) -> tuple[Counter, ...]:
    title = shape[: bar.start()].rstrip("0 :")
    heading = shape[: bar.start()]
    unit = bar[5] or ""
    words = " ".join(re.findall(r"[a-z]+", title[-60:]))
    if (
        "b/s" in unit
        or "b/s" in shape[bar.end() :][:12]
        or (_SIDE.search(words) and not words.startswith(("train", "epoch")))
    ):
        return ()
    outer = _fractions(heading, has_metrics=True, in_title=True)
    numbered = bool(outer) or find_open_epoch(heading) is not None
    if numbered and _SIDE.search(words) and "loss" not in words:
        return ()
    level = BAR
    if "epoch" in unit or (not numbered and words.endswith(("epoch", "epochs"))):
        level = EPOCH
    elif words.endswith(("batch", "batches")):
        level = BATCH
    elapsed, eta = (bar.span(group) if bar[group] else None for group in (3, 4))
    nested = NESTED in shape[bar.end() :]
    name = "bar " + words.partition(" ")[0]
    return (*outer, Counter(name, level, bar.span(1), bar.span(2), True, nested, elapsed, eta))


def _fractions(shape: str, has_metrics: bool, in_title: bool = False) -> tuple[Counter, ...]:
    if "/" not in shape and " of " not in shape:
        return ()
    counters: list[Counter] = []
    for found in _FRACTION.finditer(shape):
        before = shape[max(0, found.start() - 48) : found.start()]
        label = _LABEL.search(before[-24:])
        spans = found.span(1), found.span(2)
        word = _singular(label[1]) if label else ""
        if word not in _LEVELS and found[3]:
            word, before = found[3], f"{before} {found[3]}"
        if word in _LEVELS:
            if _is_side_work(before[: before.rfind(word)], _LEVELS[word]):
                break
            # Lightning's Rich bar says `Epoch 0/9` for the first of ten.
            inclusive = word == "epoch" and shape.startswith("  ━", found.end())
            begins = not has_metrics and bool(
                _BEGINS.search(before[-24:] + shape[found.end() :][:16])
            )
            around = _LEVELS[word] == STEP and re.match(r"\W{1,4}epoch\b", shape[found.end() :])
            counter = Counter(word, _LEVELS[word], *spans, inclusive=inclusive, begins=begins)
            counters.append(counter._replace(around_epochs=bool(around)))
        elif _is_side_work(before):
            break
        elif not before.strip() and _DRAWN.match(shape, found.end()):
            eta = _KERAS_ETA.search(shape, found.end())
            # Keras draws one bar an epoch, and others to evaluate and predict.
            counters.append(Counter("keras", BATCH, *spans, True, eta=eta.span(1) if eta else None))
        elif _AFTER_DRAWN.search(before):
            if not _SIDE.search(shape, 0, found.start()):
                counters.append(Counter("bar", BAR, *spans, True))
        elif in_title and not before.strip(" ["):
            counters.append(Counter("epoch", EPOCH, *spans))
        elif has_metrics and re.search(r"\[ *(?:0+, *)?$", before) and _closes(shape, found.end()):
            # A number just before it is the epoch: `Train: 3 [40/390]`, `[3, 40/390]`.
            numbered = re.search(r"(?<![\w:.,-])0+\]? ?\[ *$|\[ *0+, *$", before)
            inner = bool(counters or numbered) or "epoch" in before
            counters.append(_bracketed(shape, found, inner))
        if len(counters) == 4:
            break
    return tuple(counters)


def _closes(shape: str, end: int) -> bool:
    """Tell whether a fraction fills its brackets, as the date in `[03/28 08:14]` does not."""
    return shape[end:].lstrip(" ").startswith(("]", "("))


def _singular(word: str) -> str:
    return word if word in _LEVELS else word.removesuffix("s").replace("batche", "batch")


def _bracketed(shape: str, found: re.Match[str], inner: bool) -> Counter:
    """Read `[3/10][40/500] loss 0.2`. With no labels, the order says which loop is which."""
    spans = found.span(1), found.span(2)
    if inner:
        return Counter("batch", BATCH, *spans)
    if shape.startswith(("][", "] ["), found.end()) and "/" in shape[found.end() :][:12]:
        return Counter("epoch", EPOCH, *spans)
    return Counter("count", BAR, *spans)


def _is_side_work(before: str, level: int = STEP) -> bool:
    """Tell whether the words just before a counter say that it counts something else."""
    clause = re.split(r"[|;]|0\.0", before[-40:])[-1]
    if level <= EPOCH:
        # Validation has steps of its own, but no epochs.
        clause = re.sub(r"val|test", "", clause.rpartition(",")[2])
    words = [word for word in clause.split() if not any(mark in word for mark in "./=")]
    return _SIDE.search(" ".join(words[-4:]).replace("_", " ")) is not None
