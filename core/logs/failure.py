"""Why a job failed, in one line with a next step."""

import re
from collections.abc import Callable
from itertools import takewhile

from jobterm.core.logs.last_words import fatal_message, last_complaint, reported_signal
from jobterm.core.logs.traceback import Traceback, find_traceback, is_from_launcher, tail_lines
from jobterm.core.text import shortened

_WIDTH = 200
_SIGABRT = 6
# Trouble further back than this, before the end or the last traceback, was survived.
_RECENT_LINES = 30

_HOST_MEMORY = "out of host memory: raise `memory`, or use fewer data workers"
_TIME_LIMIT = "hit its time limit: raise `time`, or set `checkpoint` and `auto_resume`"
_NO_COMMAND = "command not found: {}. Check its spelling and PATH, or load it in `setup`"

# Causes before their symptoms: a rank that runs out of memory makes the others fail in NCCL.
# Each has words to look for first, so that most patterns are never compiled.
_CAUSES = (
    (("due to time limit",), "", _TIME_LIMIT),
    (("due to preemption",), "", "preempted: resume it, or set `auto_resume`"),
    (("due to node failure",), "", "its node failed: resume it, or set `auto_resume`"),
    (
        (
            "out of memory",
            "_alloc_failed",
            "oom when",
            "cudaerrormemory",
            "outofmemory",
            "out_of_",
            "out of gpu",
            "out of device",
            "outofdevice",
        ),
        r"(?i)(?:cuda|hip|mps backend|xpu)(?: error:| failure \d+)? '?out of memory|_alloc_failed"
        r"|resource_exhausted: out of memory|oom when allocating(?!.*device:cpu)|cudaerrormemory"
        r"|(?:cuda|gpu|cupy|hip)\w{0,20}[\w.]{0,20}outofmemory"
        r"|out[ _]?of[ _]?(?:gpu|device)[ _]?memory"
        r"|out of memory.{0,40}\b(?:gpu|cuda|vram)"
        r"|\b(?:gpu|cuda|cudamalloc)\b.{0,40}out of memory",
        "out of GPU memory: lower the batch size, or ask for a larger GPU",
    ),
    (
        ("hbm", "vmem", "npu", "hpu"),
        r"(?i)out of memory.{0,40}\b(?:hbm|vmem)\b|exceeded hbm|\b[nh]pu\b.{0,40}out of memory",
        "out of accelerator memory: lower the batch size, or spread the model over more devices",
    ),
    (
        ("memory", "oom", "bad_alloc", "killed"),
        r"(?i)oom[-_ ]kill|out of memory|\b(?:_array)?memoryerror\b|can(?:no|')t allocate memory"
        r"|std::bad_alloc|exceeded (?:job|step) memory limit|over (?:its |cgroup )?memory limit"
        r"|oom when allocating|killed by signal: killed",
        _HOST_MEMORY,
    ),
    (
        ("insufficient shared memory", "out of shared memory"),
        "",
        "out of shared memory: use fewer data workers, or enlarge /dev/shm",
    ),
    (("quota exceeded",), r"(?i)disk quota", "disk quota exceeded: free space, or write elsewhere"),
    (("no space left on device",), "", "disk full: free space, or write elsewhere"),
    (
        ("no module named",),
        r"(?:Error|python[\d.]*): No module named '?([\w.]{1,80})",
        "missing Python module {}: install it, or activate its environment in `setup`",
    ),
    (
        ("cannot open shared object",),
        r"(?:Error|libraries): ([^\s:]{1,200}): cannot open shared object",
        "missing library {}: load its module in `setup`, or set LD_LIBRARY_PATH",
    ),
    (
        ("can't open file",),
        r"can't open file '([^']{1,200})': \[Errno 2\]",
        "no such script: {}. Check the path and `cwd`",
    ),
    (
        ("no cuda gpus are available", "found no nvidia driver"),
        "",
        "it found no GPU: ask for one with `gpus`, on a machine that has one",
    ),
    (
        ("address already in use",),
        "",
        "its port is already in use: give each job its own, with {{master_port}}",
    ),
    (
        ("unable to create step",),
        r"Unable to create step.*busy",
        "its srun found the nodes busy: put srun in the command itself, and set `tasks`",
    ),
    (
        ("nccl",),
        r"(?i)nccl error|nccl\w{1,20}error|nccl.{0,200}(?:timeout|timed out)",
        "NCCL failed: look for an earlier error on another rank, or rerun with NCCL_DEBUG=INFO",
    ),
)
_MISSING_COMMAND = (
    r"command not found: (\S{1,250})$"
    r"|(?:^|: )([^\s:]{1,250}): (?:command )?not found$"
    r"|(?:^|: )['‘]?([^\s:'‘’]{1,250})['’]?: No such file or directory$"
)
_SIGNALS = {
    1: "killed by SIGHUP: its terminal or session closed. Resume it",
    2: "interrupted by SIGINT: resume it to go on",
    4: "crashed with SIGILL: it was built for another CPU. Rebuild it on this machine",
    6: "aborted with SIGABRT: see the end of its log",
    8: "crashed with SIGFPE, an arithmetic fault: rerun it with PYTHONFAULTHANDLER=1",
    9: "killed by SIGKILL, often for running out of memory: raise `memory`, or use less",
    11: "segmentation fault (SIGSEGV): rerun it with PYTHONFAULTHANDLER=1 to see where",
    13: "killed by SIGPIPE: what read its output had ended. Check the pipeline",
    15: "stopped by SIGTERM from outside: resume it to go on",
}
# These differ on macOS; a remote's numbers are Linux's.
_LINUX_SIGNALS = {3: "QUIT", 7: "BUS", 10: "USR1", 12: "USR2", 14: "ALRM", 24: "XCPU", 25: "XFSZ"}


def explain_failure(
    tail: bytes, exit_code: int | None, first: Callable[[list[str]], str] | None = None
) -> str:
    """Say why a job failed, from its log's end. `exit_code` is 128 + N for signal N.

    `first` knows some other kind of log, and is asked first.
    """
    lines = [line for line in tail_lines(tail) if line.strip()]
    reason = (first and first(lines)) or _explain(lines, exit_code)
    return shortened(" ".join(reason.split()), _WIDTH)


def _explain(lines: list[str], exit_code: int | None) -> str:
    traceback, start = find_traceback(lines)
    recent = lines[-_RECENT_LINES:]
    if traceback and _went_on(lines[start:]):
        traceback = None
    evidence = _evidence(lines, traceback, start) if traceback else recent
    if exit_code == 127 and (command := _missing_command(recent)):
        return _NO_COMMAND.format(command)
    if cause := _known_cause(_since_last_report(evidence)):
        return cause
    own = traceback if traceback and not is_from_launcher(traceback.exception) else None
    # A launcher, and MPI or a C++ runtime, print a lot after the program's last words.
    ending = _since_last_report(evidence if traceback else lines[-4 * _RECENT_LINES :])
    number = _exit_signal(exit_code)
    if not own and number in (0, _SIGABRT) and (fatal := fatal_message(ending)):
        return fatal
    if number := number or (0 if own else reported_signal(recent)):
        name = f"SIG{_LINUX_SIGNALS[number]}" if number in _LINUX_SIGNALS else f"signal {number}"
        return _SIGNALS.get(number, f"killed by {name}: see the end of its log")
    if traceback:
        return traceback.exception.rstrip("=: ")
    return _last_resort(recent, exit_code)


def _evidence(lines: list[str], traceback: Traceback, start: int) -> list[str]:
    """Pick the lines that may name the cause of a traceback. Its source lines do not."""
    if is_from_launcher(traceback.exception):
        return lines[max(0, start - 4 * _RECENT_LINES) :]
    # What came before it did not stop the job, and other ranks' NCCL errors follow from it.
    since = [line for line in lines[start:] if not line.startswith("    ")]
    return since if "NCCL" in traceback.whole else [line for line in since if "NCCL" not in line]


def _is_report(line: str) -> bool:
    return re.search(r"(?i)(?:loss[:= ] ?|(?:epoch|step|iter)[: \[]{1,3})\d", line) is not None


def _went_on(lines: list[str]) -> bool:
    """Tell whether training continued after the traceback that `lines` begin with."""
    return sum(_is_report(line) for line in lines if not line.startswith(" ")) > 8


def _since_last_report(lines: list[str]) -> list[str]:
    """Keep the lines that come after training last went on.

    A few reports may trail an error, from other ranks or a buffer; many mean it went on.
    """
    reports = [at for at, line in enumerate(lines) if _is_report(line)]
    return lines[reports[-9] :] if len(reports) > 8 else lines


def _known_cause(lines: list[str]) -> str:
    text = "\n".join(line for line in lines if "Warning: " not in line and "NCCL INFO" not in line)
    text = re.sub(r"(?i)(?:potential|possible) (?:root )?(?:causes|reasons).*", "", text)
    lowered = text.lower()
    for words, regex, reason in _CAUSES:
        if any(word in lowered for word in words) and (found := re.search(regex, text)):
            return reason.format(*found.groups())
    return ""


def _missing_command(lines: list[str]) -> str:
    for line in reversed(lines):
        if found := re.search(_MISSING_COMMAND, line):
            return next(filter(None, found.groups()))
    return ""


def _exit_signal(exit_code: int | None) -> int:
    code = exit_code or 0
    number = -code if code < 0 else code - 128
    return number if 0 < number <= 64 else 0


def _last_resort(recent: list[str], exit_code: int | None) -> str:
    if exit_code == 127:
        return "command not found (exit code 127): check PATH, or load it in `setup`"
    if exit_code == 126:
        return "cannot run the command (exit code 126): make it executable with chmod +x"
    # A syntax error has no traceback header, and a long traceback's may be out of reach.
    for line in reversed(recent[-5:]):
        if re.match(r"[\w.]{0,100}(?:Error|Exception): \S", line):
            return line
    code = "failed with no exit code" if exit_code is None else f"exit code {exit_code}"
    complaint = last_complaint(
        list(takewhile(lambda line: not _is_report(line), recent[::-1]))[::-1]
    )
    return f"{code}: {complaint}" if complaint else code
