"""What the words before a number name: a loss or score, a setting, a counter, or nothing.

Everything here is given a line's shape: in lower case, with every digit 0.
"""

import re
from typing import NamedTuple

WORD = re.compile(r"[a-z][\w/.@'-]{0,47}")
_SCORE = re.compile(
    r"loss|accuracy|perplexity|reward|(?<![a-z])(?:(?:pix|[am])?acc|ppl|fb?0|au(?:ro|pr)?c|bleu"
    r"|rouge[l0]?|[wce]er|r?mse|map?e|m?iou|m?ap|psnr|ssim|lpips|fid|dice|precision|prec@0|recall"
    r"|score|nll|elbo|bp[bcd]|top-?0|rew|returns?(?![_ ]?code)|ndcg|mrr|r0(?!0)|[sp][rl]cc|mcc"
    r"|(?:val|valid|test|train|eval)[_/ -]err(?:or)?)(?![a-z])"
    r"|(?:total|scf|potential|free|point)[_ ]energy$"
)
# Settings that a schedule changes, so that they are worth following beside a loss.
_SCHEDULED = re.compile(
    r"(?:^|[_/ .-])(?:lr|learning[_ ]rate|wd|eps|epsilon|momentum|alpha|beta|gamma|scale|size"
    r"|ratio|temp|temperature|weight|bias|p|cutoff)[_0]*$|^lr[_/]"
)
_SETTING = re.compile(
    r"(?:^|[_/ .-])(?:(?:batch|window|hidden|block|vocab|kernel|im(?:g|age))[_ ]?size|dropout|drop"
    r"|decay|thresh(?:old)?|coeff?(?:icient)?|factor|freq(?:uency)?|interval|workers|patience"
    r"|tol(?:erance)?|smoothing|warmup|beta0|lambda|capabilit(?:y|ies)|limit)(?![a-z])"
    r"|(?:loss|reward)[_ ]weight|^(?:max|min|base|init|initial)[_ ](?:lr|grad|loss_scale|len)"
)
_NOT_METRICS = re.compile(
    r"(?:.*[_ /])?(?:(?:epoch|iter|iteration|timestep|update)s?|batch(?:es)?|pid|rank|seed|port"
    r"|id|idx|index|version|code|timestamp|(?:start|end|finish)_time)"
    r"|(?:.*(?:global|total|max|num|train|training|warmup|save|eval|logging)[_ /])?"
    r"(?:step|episode)s?|it|s|eta|v_num|line|fold|trial|round|progress|sample|class|category"
    r"|info|debug|warning|python|torch|cuda(?: driver| runtime)?|.*version"
    r"|.*\.(?:py|cc|cpp|cu|h)|.+(?:error|exception)"
)
_HELD_OUT = {
    **{word: word for word in ("val", "valid", "validation", "eval", "test", "dev")},
    "validating": "validation",
    "validate": "validation",
    "testing": "test",
    "evaluating": "eval",
    "evaluation": "eval",
    "evaluate": "eval",
}
_PHASES = "|".join(["train", "training", *_HELD_OUT])
_PHASE = re.compile(
    rf"(?:(?<![\w/.=-])|(?<=mode=)|(?<=split=)|(?<=phase=))({_PHASES})(?:[_-]?set)?"
    r"(?![\w/=-]|\.\w)"
)
_OWN_PHASE = re.compile(rf"(?<![a-z])(?:{_PHASES}|lr)(?![a-z])|^v_")
_QUALIFIERS = frozenset([*_HELD_OUT, "train", "training", "best", "avg", "average", "mean"])
# A name that one of these comes before is the end of a sentence.
GRAMMAR = frozenset(
    """about after am an and are as at be been before but by can for from had has have if in into
    is it its no not of on or over set since so than that then these this to took under until use
    used uses using via was we were when which while will with within without you your""".split()  # noqa: SIM905
)
# These end a name without being part of it.
_BOUNDS = frozenset(
    """a the info debug notice final current done finished completed ended results result summary
    epoch step iter iteration batch stats new got achieved reached s ms sec secs seconds min h
    gb mb gib mib db it/s s/it samples/s samples/sec img/s tokens/s ms/step""".split()  # noqa: SIM905
)
_MOST_WORDS = 4


class Name(NamedTuple):
    start: int
    end: int
    in_prose: bool = False


def is_score(name: str) -> bool:
    """Tell whether this is a familiar loss or score, and not a setting that mentions one."""
    return bool(
        _SCORE.search(name)
        and not (is_setting(name) or is_scheduled(name) or name.endswith(("time", ".py")))
    )


def is_energy(name: str) -> bool:
    return name.endswith("energy")


def is_scheduled(name: str) -> bool:
    return _SCHEDULED.search(name) is not None


def is_setting(name: str) -> bool:
    return _SETTING.search(name) is not None and not name.endswith("loss")


def is_never_metric(name: str) -> bool:
    """Tell whether this is a counter, an id, a version, a file or an exception."""
    measured = name.endswith(("_error", " error", "-error")) or "per_" in name or "per " in name
    return not measured and _NOT_METRICS.fullmatch(name) is not None


def phase_in(text: str) -> str | None:
    """Find the last phase that `text` names: "val " or the like, or "" for training."""
    words = _PHASE.findall(text)
    if not words:
        return None
    return _HELD_OUT[words[-1]] + " " if words[-1] in _HELD_OUT else ""


def is_phase(name: str) -> bool:
    return _PHASE.fullmatch(name) is not None


def has_phase(name: str) -> bool:
    return _OWN_PHASE.search(name) is not None


def name_at_end(text: str) -> Name | None:
    """Find the name that `text` ends with, along with the words that belong to it."""
    if text.endswith(("'", '"')):
        start = text.rfind(text[-1], 0, -1) + 1
        quoted = start > 0 and WORD.fullmatch(text[start:-1].replace(" ", "_"))
        return Name(start, len(text) - 1) if quoted else None
    start = max(text.rfind(mark) for mark in ",;|│([{<:=\t") + 1
    words = text[start:].split(" ")
    if text[start - 1 : start] == "=" and len(words) > 1:
        words[0] = ""  # the value of the pair before
    last = words[-1]
    if not WORD.fullmatch(last) or last in GRAMMAR:
        return None
    # `val_loss` is a whole name, but `loss` may be the end of `edge loss`.
    whole = ("_" in last or "/" in last) and not is_score(" ".join(words[-2:-1]))
    kept = 1
    while kept < min(len(words), _MOST_WORDS) and _belongs(words[-kept - 1], whole):
        kept += 1
    if kept == 1 and words[-2:] == ["batch", "loss"] and not text[:-10].rstrip().endswith("0"):
        kept = 2  # apart from the epoch's loss
    before = words[-kept - 1] if kept < len(words) else ""
    name = " ".join(words[-kept:])
    if before in GRAMMAR and not is_score(name):
        phrase = " ".join(words).lstrip()
        if is_score(phrase) and phrase.count(" ") <= _MOST_WORDS:
            return Name(len(text) - len(phrase), len(text))  # `accuracy of plane`
    return Name(len(text) - len(name), len(text), before in GRAMMAR or kept == _MOST_WORDS)


def _belongs(word: str, whole: bool) -> bool:
    if whole:
        return word in _QUALIFIERS or word.endswith("'s")
    plain = WORD.fullmatch(word) and not any(mark in word for mark in "./")
    return bool(plain) and word not in GRAMMAR and word not in _BOUNDS
