import json
import math

from jobterm.core.logs.summary import TAIL_BYTES, LogSummary, feed, from_json, to_json
from tests.core.logs.reading import more, read


def test_a_line_may_arrive_in_pieces():
    data = "Epoch 3/10 é loss=0.25\n".encode()
    summary = LogSummary()
    for byte in data:
        summary = more(summary, bytes([byte]))
    assert (summary.position, summary.metrics) == ("3/10", {"loss": 0.25})
    assert (summary.last_line, summary.offset) == ("Epoch 3/10 é loss=0.25", len(data))


def test_the_last_line_is_what_a_terminal_would_show():
    assert read(b"one\n\x1b[31mtwo\rthree\x1b[0m \xff\r\n\n  \n").last_line == "three \ufffd"


def test_no_news_changes_nothing():
    summary = read("Epoch 1/2\n", now=5)
    assert more(summary, "", now=99) == summary


def test_a_gap_keeps_what_was_known_and_does_not_read_the_cut_line():
    summary = feed(read("acc=0.5\nlo"), b"loss=9\nEpoch 4/8\n", 1000, now=1)
    assert (summary.metrics, summary.position, summary.offset) == ({"acc": 0.5}, "4/8", 1017)


def test_truncation_starts_afresh():
    summary = read("Epoch 9/10 acc=0.5\n")
    assert feed(summary, b"", 0, now=1) == LogSummary()
    summary = feed(summary, b"loss=1\n", 0, now=1)
    assert (summary.metrics, summary.progress, summary.offset) == ({"loss": 1}, None, 7)


def test_one_huge_line_of_redraws_is_read_from_its_tail():
    data = b"\r 10%|#  | 1/10 [00:01<00:09]" * 200_000 + b"\r 90%|###| 9/10 [00:09<00:01]"
    summary = read(data)
    assert (summary.position, summary.offset) == ("9/10", len(data))


def test_an_endless_line_takes_bounded_room():
    summary = LogSummary()
    for _ in range(20):
        summary = more(summary, b"x" * TAIL_BYTES)
    assert len(json.dumps(to_json(summary))) < 4000
    assert more(summary, "\nEpoch 1/4\n").progress == 0.25


def test_a_long_line_is_not_cut_inside_a_number():
    assert read("x" * 1991 + " loss=123456\n").metrics == {}


def test_nan_survives_strict_json():
    stored = json.dumps(to_json(read("loss=nan\n")), allow_nan=False)
    assert math.isnan(more(from_json(json.loads(stored)), "x\n").metrics["loss"])
