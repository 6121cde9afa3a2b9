import json
import math

from jobterm.core.logs.summary import TAIL_BYTES, Digest, feed, from_json, to_json
from tests.core.logs.reading import more, read


def test_a_line_may_arrive_in_pieces():
    data = "Epoch 3/10 é loss=0.25\n".encode()
    digest = Digest()
    for byte in data:
        digest = more(digest, bytes([byte]))
    assert (digest.position, digest.metrics) == ("3/10", {"loss": 0.25})
    assert (digest.last_line, digest.offset) == ("Epoch 3/10 é loss=0.25", len(data))


def test_the_last_line_is_what_a_terminal_would_show():
    assert read(b"one\n\x1b[31mtwo\rthree\x1b[0m \xff\r\n\n  \n").last_line == "three \ufffd"


def test_no_news_changes_nothing():
    digest = read("Epoch 1/2\n", now=5)
    assert more(digest, "", now=99) == digest


def test_a_gap_keeps_what_was_known_and_does_not_read_the_cut_line():
    digest = feed(read("acc=0.5\nlo"), b"loss=9\nEpoch 4/8\n", 1000, now=1)
    assert (digest.metrics, digest.position, digest.offset) == ({"acc": 0.5}, "4/8", 1017)


def test_truncation_starts_afresh():
    digest = read("Epoch 9/10 acc=0.5\n")
    assert feed(digest, b"", 0, now=1) == Digest()
    digest = feed(digest, b"loss=1\n", 0, now=1)
    assert (digest.metrics, digest.progress, digest.offset) == ({"loss": 1}, None, 7)


def test_one_huge_line_of_redraws_is_read_from_its_tail():
    data = b"\r 10%|#  | 1/10 [00:01<00:09]" * 200_000 + b"\r 90%|###| 9/10 [00:09<00:01]"
    digest = read(data)
    assert (digest.position, digest.offset) == ("9/10", len(data))


def test_an_endless_line_takes_bounded_room():
    digest = Digest()
    for _ in range(20):
        digest = more(digest, b"x" * TAIL_BYTES)
    assert len(json.dumps(to_json(digest))) < 4000
    assert more(digest, "\nEpoch 1/4\n").progress == 0.25


def test_a_long_line_is_not_cut_inside_a_number():
    assert read("x" * 1991 + " loss=123456\n").metrics == {}


def test_nan_survives_strict_json():
    stored = json.dumps(to_json(read("loss=nan\n")), allow_nan=False)
    assert math.isnan(more(from_json(json.loads(stored)), "x\n").metrics["loss"])
