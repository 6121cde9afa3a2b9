import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobterm.core.logs.failure import explain_failure
from jobterm.core.logs.summary import TAIL_BYTES, LogSummary, feed, from_json, to_json
from jobterm.core.logs.traceback import last_traceback
from jobterm.core.logs.warnings import warnings
from jobterm.core.spec import Patterns
from jobterm.core.text import plain
from tests.core.logs.reading import more, read, sample
from tests.core.metrics.reading import read_log, series

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=120)

WORDS = [
    *("Epoch ", "epochs=", "step ", "fold ", "val ", "loss", "acc: ", "progress: ", " of ", "nan"),
    *("0", "1", "3", "10", "9" * 30, "1e999", "3/10", "10/10", "0/10", " [00:01<00:02]", "%|#| "),
    *"/=:.,- \n\r\b[]{}'|━█é٣İ\u2028",
    *("\x1b[A", "\x1b[", "\x1b]0;", "Traceback (most recent call last):\n", '  File "x"\n'),
    *("Epoch 2/3\n", "Epoch 1 ", "\r 50%|#| 2/4 [00:01<00:01]", "loss=0.5\n", "[rank0]: "),
]
pieces = st.sampled_from([word.encode() for word in WORDS])
logs = st.one_of(
    st.lists(pieces | st.binary(max_size=3), max_size=40).map(b"".join),
    st.lists(pieces, min_size=20, max_size=60).map(b"".join),
    st.sampled_from(["keras", "lightning", "transformers", "tqdm-nested-kept"]).map(sample),
)
cuts = st.lists(st.floats(0, 1), max_size=6)
patterns = st.sampled_from([Patterns(), Patterns(r"(\S+)/(\S+)", (r"(\w+)=(\S+)",))])


def chunks(data, cuts):
    edges = [0, *sorted(int(cut * len(data)) for cut in cuts), len(data)]
    return [data[a:b] for a, b in zip(edges, edges[1:], strict=False)]  # noqa: RUF007


def said(summary):
    stored = to_json(summary)
    return [stored[name] for name in ("offset", "progress", "position", "metrics", "last_line")]


@seeded
@given(logs, cuts, patterns)
def test_neither_chunking_nor_storing_changes_the_result(data, cuts, patterns):
    summary, history = LogSummary(), None
    for chunk in chunks(data, cuts):
        summary = more(summary, chunk, patterns=patterns)
        summary = from_json(json.loads(json.dumps(to_json(summary), allow_nan=False)))
        history = read_log(data[: summary.offset], history, patterns, final=False)
    assert said(summary) == said(read(data, patterns=patterns))
    whole = series(read_log(data, None, patterns))
    assert repr(series(read_log(data, history, patterns))) == repr(whole)  # NaN is not itself


@seeded
@given(st.lists(st.tuples(logs, st.integers(-9, 9), st.floats(0, 1e6)), max_size=4), patterns)
def test_any_reads_give_sane_values(reads, patterns):
    summary = LogSummary()
    for data, jump, now in reads:
        start = max(0, summary.offset + jump)
        summary = feed(summary, data, start, now=now, started=0, patterns=patterns)
        assert summary.progress is None or 0 <= summary.progress <= 1
        assert summary.remaining is None or 0 <= summary.remaining < math.inf
        for text in (summary.last_line, *summary.metrics):
            assert plain(text) == text
        assert all(warnings(summary, now=now, started=0, time_limit=60))


@seeded
@given(logs, st.none() | st.integers(-300, 300))
def test_any_failure_gets_one_safe_line(data, exit_code):
    reason = explain_failure(data, exit_code)
    assert 0 < len(reason) <= 200
    assert reason.splitlines() == [plain(reason)]
    found = last_traceback(data)
    assert found is None or found.exception.split()[0] in found.own


@pytest.mark.parametrize("word", [*WORDS, "a", "nccl", "a: ", "0%|", "0/", "epoch 0/0 ", "a=0 "])
def test_a_word_repeated_without_end_hangs_nothing(word):
    line = (word * 2000).encode()[:1990]
    data = b"".join(line[shift:] + b"\n" for shift in range(2))[-TAIL_BYTES:]
    assert read(data).offset == len(data)
    assert explain_failure(data, 127)
