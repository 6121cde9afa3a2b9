import re
from pathlib import Path

from jobterm.core.logs.summary import LogSummary, feed


def sample(name):
    return (Path(__file__).parent / "samples" / f"{name}.log").read_bytes()


def more(summary, text, now=0.0, **options):
    data = text.encode() if isinstance(text, str) else text
    return feed(summary, data, summary.offset, now=now, **options)


def read(text, **options):
    return more(LogSummary(), text, **options)


def replay(data):
    """The digest after each line or redraw, as a reader that kept up would have had it."""
    summaries = [LogSummary()]
    for piece in re.findall(rb"[\r\n]*[^\r\n]+|[\r\n]+", data):
        summaries.append(more(summaries[-1], piece, now=len(summaries)))
    return summaries[1:]
