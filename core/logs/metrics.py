"""Finding the metrics in a line's shape: `loss=0.3`, `acc: 91%`, dicts and JSON."""

import re
from typing import NamedTuple

from jobterm.core.logs.counters import Extent

_VALUE = re.compile(
    r"""[:=\s]['"]?(?:(?:tensor|np\.float00|array)\()?"""
    r"([-+]?(?:(?:0{1,20}(?:\.0{0,24})?|\.0{1,24})(?:e[-+]?0{1,3})?|nan|inf(?:inity)?))"
    r"(?![\w/]|[.:-]\w|,000\b| ?/ *0|%\|)"
)
_WORD = re.compile(r"[a-z][\w/.@-]{0,47}")
_KNOWN = re.compile(
    r"loss|accuracy|perplexity|reward|(?<![a-z])(?:acc|ppl|lr|f0|auc|auroc|bleu|rouge[l0]?|wer|cer"
    r"|mse|rmse|mae|m?iou|map|psnr|ssim|fid|dice|precision|recall|score|nll|elbo|bp[bcd]|top-?0"
    r"|(?:val|valid|test|train|eval)[_/]err(?:or)?)"
    r"(?![a-z])"
)
_HELD_OUT = frozenset(["val", "valid", "validation", "eval", "test", "dev"])
_PHASE = re.compile(r"(?<![\w/.=-])(train|training|val|valid|validation|eval|test|dev)(?![\w/.=-])")
_QUALIFIERS = _HELD_OUT | {"train", "training", "lm", "best", "avg", "average", "mean", "total"}
_QUALIFIERS |= {"learning", "grad", "loss", "top-0", "top0", "policy", "value", "aux"}
_NOT_METRICS = re.compile(
    r"(?:(?:global|total|max|num)[_ ])?(?:epoch|step|iter|iteration|it|batch|episode|update)s?"
    r"|eta|pid|(?:local_|global_)?rank|v_num|line|port|seed|fold|trial|round|progress|timestamp"
    r"|info|debug|warning|python|torch|cuda|.*version|.*\.(?:py|cc|cpp|cu|h)|.+(?:error|exception)"
)
# Settings and source code look like metrics.
_NOT_A_REPORT = re.compile(r'namespace\(|arguments\(|config\(|^\s*file "|warning: |error: [a-z]')


class Metric(NamedTuple):
    """Where one metric is in a line."""

    phase: str  # "val " for the loss in `val | loss 0.3`
    name: Extent
    value: Extent
    known: bool


def find_metrics(shape: str) -> tuple[Metric, ...]:
    """Find the metrics in a line's shape.

    `shape` is in lower case. A whole number with an unfamiliar name needs familiar company.
    """
    sure: list[Metric] = []
    unsure: list[Metric] = []
    floor, phase = 0, ""
    for value in _VALUE.finditer(shape):
        start = max(floor, value.start() - 80)
        floor = value.end()
        head = shape[start : value.start() + 1].rstrip()
        for word in _PHASE.findall(head):
            phase = word + " " if word in _HELD_OUT else ""
        assigned = head.endswith((":", "="))
        span = _name_span(head, start, assigned)
        if span is None:
            continue
        name = shape[span[0] : span[1]]
        known = _KNOWN.search(name) is not None
        whole = not value[1].strip("+-0.") and ".0" not in value[1]
        whole = whole and not (known and shape.startswith("%", value.end()))
        if (not assigned and (whole or not known)) or _is_other(name, known):
            continue
        own_phase = any(word in name for word in ("val", "test", "train", "dev", "lr"))
        metric = Metric(phase if known and not own_phase else "", span, value.span(1), known)
        (unsure if whole and not known else sure).append(metric)
    if not (sure or unsure) or _NOT_A_REPORT.search(shape):
        return ()
    if any(metric.known for metric in sure) or shape.startswith("{"):
        sure = sorted(sure + unsure, key=lambda metric: metric.value)
    return tuple(sure)


def _is_other(name: str, known: bool) -> bool:
    if name.endswith("_error") or (known and not name.endswith(".py")):
        return False
    return _NOT_METRICS.fullmatch(name) is not None


def _name_span(head: str, offset: int, assigned: bool) -> Extent | None:
    """Find the name at the end of `head`, with the words before it that belong to it."""
    head = head[:-1].rstrip() if assigned else head
    if head.endswith(("'", '"')):
        start = head.rfind(head[-1], 0, -1) + 1
        quoted = start > 0 and _WORD.fullmatch(head[start:-1].replace(" ", "_"))
        return (offset + start, offset + len(head) - 1) if quoted else None
    start = max(head.rfind(mark) for mark in ",;|([{:=\t") + 1
    words = head[start:].split(" ")
    if not _WORD.fullmatch(words[-1]):
        return None
    column = assigned and head[:start].endswith("|") and all(map(_WORD.fullmatch, words[1:]))
    kept = 1
    while kept < len(words) and words[-kept - 1] and (column or words[-kept - 1] in _QUALIFIERS):
        kept += 1
    end = offset + len(head)
    return end - len(" ".join(words[-kept:])), end
