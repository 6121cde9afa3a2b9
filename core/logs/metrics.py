"""Finding the metrics in a line's shape: `loss=0.3`, `acc: 91%`, dicts, JSON and prose."""

import re
from typing import NamedTuple

from jobterm.core.logs import names
from jobterm.core.logs.counters import Extent

# How far a value is believed. `core/logs/settings.py` decides on all but the first.
SURE = 0  # a loss or score, or something beside one or beside a step
ALONE = 1  # `energy=-3.5`, on a line of its own
LISTED = 2  # the same, as an item of a list
DOUBTED = 3  # named like a setting, or part of a sentence
WHOLE = 4  # a whole number with an unfamiliar name

NUMBER = (
    r"[-+]?(?:0{1,3}(?:,000){1,5}(?:\.0{1,9})?(?!,?0)"
    r"|(?:0{1,20}(?:\.0{0,24})?|\.0{1,24})(?:e[-+]?0{1,3})?|nan|inf(?:inity)?)"
)
_VALUE = re.compile(
    r"""[:=\s]['"]?(?:(?:tensor|array)\()?(?P<list>\[ *)?(?:np\.float00\()?"""
    rf"(?P<value>{NUMBER})(?(list)(?=\)? *\]))(?![\w/]|[.:-]\w|,000\b| ?/ *0|%\|)"
)
_AVERAGE = re.compile(r"%? *\((?:avg[:=]?)? *(-?0+\.0+(?:e[-+]?0+)?)%?\)")
# Ways to write `name: value`. Each is rewritten as that, at the same length.
_SPELLINGS = (
    ("%)", r"(?<=[a-z])(?P<gap>[:=]? +0+ ?/ ?0+ *\( *)(?=0+(?:\.0+)?%\))"),
    ("(%)", r"(?<=[a-z0])(?P<gap> ?\(%\) *[:=])"),
    ("|", r"^ *\| *[a-z][^|]{0,60}?(?P<gap> *\|) *[^|\s]+ *\|? *$"),
    ("│", r"^ *│ *[a-z][^│]{0,60}?(?P<gap> *│) *[^│\s]+ *│ *$"),
    ("  ", r"^ {0,40}[a-z][\w/@-]*(?: [a-z][\w/@-]*){0,2}(?P<gap>  +)-?0+\.0+ *$"),
)
_FILLER = (
    r"on|of|for|at|after|over|in|so far|the|this|network|model|set|data|dataset|images|samples"
    r"|examples|split|epochs?|steps?|iterations?|0+"
    r"|(?:train|val|valid|test|eval|dev)(?:ing|ation|-set)?"
)
_IN_WORDS = re.compile(
    rf"(?<=[a-z0])(?: (?:{_FILLER})(?: (?:{_FILLER})){{1,9}} ?[:=]"
    rf"|(?: (?:{_FILLER})){{0,10}} (?:is|was|of|reached)\b:?"
    r"| \((?:train|val|valid|test|eval)\) ?[:=])"
    r"(?= *-?(?:0*\.0|0+ ?%|nan))"
)
_COCO = (
    r"average (?:precision|recall) +\((a[pr])\) @\[ iou=(0\.00)(:0\.00)?"
    r" +\| area= *(\w+).*= (-?0\.0+)"
)
# What follows one of these was written by something else, into an unfinished line.
_INTERRUPTION = re.compile(
    r"(?:[a-z]:\\|/)[^\s:]{1,300}\.py:0+: \w{0,60}warning|[a-z]{0,60}warning(?:: |\])"
    r'|error: [a-z]|^\s*file "'
)
_SETTINGS = re.compile(
    r"namespace\(|arguments\(|config\(|\b(?:args|config|configuration|hparams|hyp|options|opts"
    r"|overrides|settings|hyper-?parameters)['\"]? ?[:=] "
)
_LITERAL = re.compile(r"""[:=] ?(?:true|false|none|null)\b""")
_CODE = re.compile(r"\w\([^()]{0,200}=|(?:^|[ '])--[a-z]\w")
_ITEM = re.compile(r"\s\s|\t|\s*[-*+] ")
# A value that one of these follows is an old one, or the first of several.
_NOT_THE_VALUE = re.compile(r"%? *(?:-+>|→|=>) *-?\.?0|,-?0+\.0")
_BYTES = re.compile(r" ?(?:[kmgt]?bytes|[kmgt]i?b)(?![\w/])")
_SOLVED_FOR = re.compile(r"\bsolving for ([a-z_.]{1,24}), ")
_LABELLED = re.compile(r"\s{2,}([a-z][\w-]{0,24}): $")


class Metric(NamedTuple):
    """Where one metric is in a line."""

    prefix: str  # "val " for the loss in `val | loss 0.3`
    name: Extent
    value: Extent
    score: bool
    trust: int = SURE
    mean: Extent | None = None  # the 0.5 of `0.9 (0.5)`: the last batch, and the mean so far


class _Pair(NamedTuple):
    metric: Metric
    name: str
    assigned: bool
    whole: bool
    in_prose: bool


def without_interruption(shape: str) -> str:
    marked = "warning" in shape or "error: " in shape or 'file "' in shape
    found = _INTERRUPTION.search(shape) if marked else None
    return shape[: found.start()] if found else shape


def lists_settings(shape: str) -> bool:
    """Tell whether a line is a dump of settings, whatever else it may seem to hold."""
    return bool(_SETTINGS.search(shape)) or len(_LITERAL.findall(shape)) > 3


def find_metrics(shape: str, message: int, counted: bool) -> tuple[Metric, ...]:
    """Find the metrics in a line's shape. `counted` says that it names a step or an epoch."""
    if "@[" in shape:
        return _coco(shape)
    pairs = _pairs(shape)
    if not pairs or re.search(r"\b(?:class|category)\b[:= ]+[\w-]+[,:| ]", shape):
        return ()
    if not counted and [pair.name for pair in pairs] == ["x", "y", "z"]:
        return ()  # a position
    if len(pairs) == 1 and not counted and _is_tolerance(shape, pairs[0]):
        return ()
    scored = any(pair.metric.score for pair in pairs)
    if not any(pair.metric.score and not pair.whole for pair in pairs):
        settings = sum(names.is_setting(pair.name) for pair in pairs)
        if settings > 1 or _CODE.search(shape, message) or len(_LITERAL.findall(shape)) > 1:
            return ()
    alone = _trust_when_alone(shape, message, pairs)
    found = []
    for pair in pairs:
        if not (scored or counted) and _BYTES.match(shape, pair.metric.value[1]):
            continue  # the size of a file or a buffer
        if pair.assigned or pair.metric.score or scored:
            trust = _trust(pair, scored, counted, alone, shape.startswith("{", message))
            found.append(pair.metric._replace(trust=trust))
    return tuple(found)


def _is_tolerance(shape: str, pair: _Pair) -> bool:
    """Tell whether this is a solver's `accuracy: 1e-7`, rather than a model's."""
    exact = pair.name.endswith(("accuracy", "precision")) and not names.has_phase(pair.name)
    return exact and not pair.metric.prefix and "e-" in shape[slice(*pair.metric.value)]


def _trust(pair: _Pair, scored: bool, counted: bool, alone: int, in_dict: bool) -> int:
    if pair.metric.score:
        # `precision: 16` is a number format.
        return WHOLE if pair.whole and pair.name.endswith("precision") else SURE
    if pair.in_prose or names.is_setting(pair.name):
        return WHOLE if pair.whole else DOUBTED
    if pair.whole and not (scored or (in_dict and counted)):
        return WHOLE
    if scored or counted:
        return SURE
    return DOUBTED if names.is_scheduled(pair.name) else alone


def _trust_when_alone(shape: str, message: int, pairs: list[_Pair]) -> int:
    """Judge a line with no loss and no step by what it holds besides its names and values."""
    if shape.startswith(("{", "|", "│"), message):
        return ALONE
    if _ITEM.match(shape, message) or shape.rstrip().endswith(","):
        return LISTED
    words = len(re.findall(r"(?<![\w.=])[a-z][\w/.@'-]*(?!\w| ?[:=])", shape[message:]))
    named = sum(pair.name.count(" ") for pair in pairs)
    return ALONE if words - named <= 2 else DOUBTED


def _pairs(shape: str) -> list[_Pair]:
    text = _respelled(shape)
    pairs: list[_Pair] = []
    floor, phase = 0, ""
    label: str | None = ""
    for value in _VALUE.finditer(text):
        start, floor = max(floor, value.start() - 80), value.end()
        named_phase = names.phase_in(shape[start : value.start() + 1])
        phase = phase if named_phase is None else named_phase
        gap = text[start : value.start() + 1]
        head = gap.rstrip()
        assigned = head.endswith((":", "="))
        span = names.name_at_end(head[:-1].rstrip() if assigned else head)
        if span is None:
            continue
        name, before = head[span.start : span.end], head[: span.start]
        score = names.is_score(name)
        whole = not value["value"].strip("+-0.,") and ".0" not in value["value"]
        whole = whole and not (score and text[floor:].lstrip(" ").startswith("%"))
        if not score and (names.is_never_metric(name) or (whole and before.endswith("("))):
            continue
        if not assigned and (whole or not _reads_unassigned(name, before, score)):
            continue
        if not (assigned or score) and pairs and before == " " and gap.endswith("   "):
            continue  # the unit of the value before, as in `-1.5 Eh    -40.8 eV`
        if _is_something_else(name, before, text[floor:], whole, assigned):
            continue
        if not pairs:
            label = _label(before, text[:start])
        if label is None:
            return []
        prefix = label + ("" if names.has_phase(name) else phase)
        average = _AVERAGE.match(text, floor)
        mean = average.span(1) if average else None
        evaluating = phase and "/" in shape[: value.start()]
        extent = mean if mean and evaluating else value.span("value")
        where = start + span.start, start + span.end
        metric = Metric("" if "best" in name else prefix, where, extent, score, mean=mean)
        pairs.append(_Pair(metric, name, assigned, whole, span.in_prose))
    return pairs


def _is_something_else(name: str, before: str, after: str, whole: bool, assigned: bool) -> bool:
    """Tell whether what looks like a pair is part of a counter, an address, a list or code."""
    if _NOT_THE_VALUE.match(after) or (before.endswith("0:") and len(name) <= 2):
        return True
    if whole:
        # `Train: 3 [40/390]` names an epoch, and `name = loss/w:0` a tensor.
        return names.is_phase(name) or before.endswith("= ")
    if assigned:
        return False
    in_list = before.endswith(",") and re.match(r" +-?0+\.0+(?!\S)", after)
    return bool(in_list) or (name == "return" and before.isspace())


def _reads_unassigned(name: str, before: str, score: bool) -> bool:
    """Tell whether `name 0.3` is a pair. An unfamiliar name must fill its field."""
    if score:
        return names.is_score(name.rpartition(" ")[2]) or names.is_energy(name)
    return name.count(" ") < 2 and before.rstrip(" ")[-1:] in ("", "|", ",", ";", ":", "\t", "]")


def _label(before: str, earlier: str) -> str | None:
    """Say whose values a line has, if not the run's latest. None means that they are old."""
    clause = earlier[-40:] + before
    if re.search(r"\b(?:load|resum|restor)(?:ed|ing)\b.{0,80}\b(?:with|from|at)\b", clause):
        return None
    if re.search(r"\b(?:best|highest|lowest)\b(?![:=_])", clause):
        return "best "
    if field := _SOLVED_FOR.search(clause):
        return field[1] + " "
    # One class of many, under the totals.
    item = _LABELLED.search(before)
    return item[1] + " " if item and names.phase_in(item[1]) is None else ""


def _respelled(shape: str) -> str:
    for mark, pattern in _SPELLINGS:
        if mark in shape:
            shape = re.sub(pattern, _gap_as_colon, shape)
    return _IN_WORDS.sub(_words_as_colon, shape)


def _gap_as_colon(found: re.Match[str]) -> str:
    start, end = (at - found.start() for at in found.span("gap"))
    return found[0][:start] + ":".ljust(end - start) + found[0][end:]


def _words_as_colon(found: re.Match[str]) -> str:
    last = found.string[max(0, found.start() - 48) : found.start()].rpartition(" ")[2]
    return ":".ljust(len(found[0])) if names.is_score(last) or names.is_energy(last) else found[0]


def _coco(shape: str) -> tuple[Metric, ...]:
    """Read the overall precisions among pycocotools' twelve lines, as AP and AP@0.50."""
    found = re.search(_COCO, shape)
    if not found or (found[1], found[4]) != ("ap", "all"):
        return ()
    if found[3]:
        return (Metric("", found.span(1), found.span(5), True),)
    return (Metric("AP@", found.span(2), found.span(5), True),)
