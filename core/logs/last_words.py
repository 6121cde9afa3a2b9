"""What a program said as it failed, where that is no Python traceback."""

import re

from jobterm.core.logs.lines import message_start

# Each marks a message that ends the program. The group is what to show of that line.
_FATAL = (
    r"terminated with exception: (.*)",
    r"^\s*what\(\): +(.*)",
    r"(Check failed: .*|Assertion [`'].* failed.*)",
    r"(\b(?:FATAL|Fatal|fatal)(?: [A-Za-z]+)? (?:ERROR|[Ee]rror)\b.*|\bFATAL\b.*|^fatal: .*)",
    r"(thread '.*panicked at .*|^panic: .*)",
    r"^Caused by: (.*)",
    r'^Exception in thread "main" (.*)',
    r"^(Error in .*|ERROR: LoadError: .*|forrtl: severe.*|Fortran runtime error: .*)",
    r"^(ERROR(?: on proc \d+)?: .* \(\S+:\d+\))$",
)
_RANK = re.compile(r"^(?:\[(?:rank)?\d+\]:?|\d+:(?= ))? *(?:--> )?")
_COMPLAINT = (
    r"\b(?:error|fatal)(?::|\]| -)|: command not found$|: line \d+: ",
    r"\b(?:could not|couldn't|cannot|can't|unable to|failed|not found|no such|invalid|unknown"
    r"|unrecognized|denied|refused|does not exist|not supported|is required|missing|error)\b",
)
# What launchers add, whatever went wrong.
_BOILERPLATE = re.compile(
    r"(?i)warn|stack trace|^\W*$|\b(?:srun|mpirun|mpiexec|mpi_abort|make(?:\[\d+\])?)\b|errorcode"
    r"|exit(?:s|ed|ing)? with (?:exit |return )?(?:code|status)"
    r"|\b0 (?:errors?|failed)\b|error[_ ]?file"
    r"|^\s*(?:frame )?#\d|^\s+at |^Execution halted|^Loaded |error[:=] ?\d"
)
_LAST_LINES = 8
_SIGNAL_NUMBER = re.compile(
    r"(?i)(?:return ?code|exit ?code|exit status)\s*[:=]?\s*(?:-(\d\d?)|(1[345]\d))\b"
    r"|(?:traceback :|on|by|with|got|received|caught) signal:? (\d\d?)\b|<Signals\.\w+: (\d\d?)>"
)
_SIGNAL_WORDS = {
    r"(?:with|by) signal SIGKILL|(?:^|task \d+: |\d +)Killed\b(?: {2}|$)": 9,
    r"signal SIGSEGV|Segmentation fault": 11,
    r"signal SIGABRT|Aborted +\(core dumped\)": 6,
    r"Bus error(?: +\(core dumped\)|$)": 7,
    r"Illegal instruction": 4,
}


def fatal_message(lines: list[str]) -> str:
    """Find the message with which a C++, Rust, Go, Java, R, Julia or Fortran program gave up."""
    bare = [_RANK.sub("", line).rstrip() for line in lines]
    bare = [line for line in bare if line]
    for pattern in map(re.compile, _FATAL):
        for at in reversed(range(len(bare))):
            if (found := pattern.search(bare[at])) and not found[1].startswith("Fatal Python"):
                # A heading such as `FATAL IO ERROR:` has its message on the next line.
                heading = re.search(r"(?i)(?::|error:? ?(?:\(.*\))?)$", found[1])
                return " ".join([found[1], *bare[at + 1 : at + 1 + bool(heading)]])
    return ""


def reported_signal(lines: list[str]) -> int:
    """Find the signal that a launcher or a shell says ended the program, or return 0."""
    for line in reversed(lines):
        if found := _SIGNAL_NUMBER.search(line):
            number = int(found[found.lastindex or 0]) % 128
            if 0 < number <= 64:
                return number
        for words, number in _SIGNAL_WORDS.items():
            if re.search(words, line):
                return number
    return 0


def last_complaint(lines: list[str]) -> str:
    """Pick the line near the end that sounds most like an error."""
    said = [line for line in lines if not _BOILERPLATE.search(line)][-_LAST_LINES:]
    # Of the weaker signs the first is taken, as the lines after it tend to be advice.
    for pattern, candidates in zip(_COMPLAINT, (said[::-1], said), strict=True):
        for line in candidates:
            if re.search(pattern, line, re.IGNORECASE):
                return line[message_start(re.sub(r"\d", "0", line).lower()) :] or line
    hydra = any("HYDRA_FULL_ERROR" in line for line in lines)
    return next((line for line in reversed(said) if hydra and not line.startswith(" ")), "")
