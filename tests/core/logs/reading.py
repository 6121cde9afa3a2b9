import re
from pathlib import Path

from jobterm.core.logs.series import SeriesCollector
from jobterm.core.logs.summary import Digest, feed


def sample(name):
    return (Path(__file__).parent / "samples" / f"{name}.log").read_bytes()


def more(digest, text, now=0.0, **options):
    data = text.encode() if isinstance(text, str) else text
    return feed(digest, data, digest.offset, now=now, **options)


def read(text, **options):
    return more(Digest(), text, **options)


def replay(data):
    """The digest after each line or redraw, as a reader that kept up would have had it."""
    digests = [Digest()]
    for piece in re.findall(rb"[\r\n]*[^\r\n]+|[\r\n]+", data):
        digests.append(more(digests[-1], piece, now=len(digests)))
    return digests[1:]


def read_series(data, patterns=None):
    collector = SeriesCollector(patterns)
    collector.feed(data)
    collector.feed(b"\n")
    return collector.series()
