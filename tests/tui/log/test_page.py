import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from jobterm.core.spans import Span, read_span
from jobterm.tui.model import log_pages as pages
from jobterm.tui.model import log_search
from jobterm.tui.render import log_line


class File:
    def __init__(self, path, data=b""):
        self.path, self.bytes_read = path, 0
        path.write_bytes(data)

    def append(self, data):
        with self.path.open("ab") as file:
            file.write(data)

    def read(self, offset, limit, tail=False):
        chunk = read_span(Span(str(self.path), offset, limit, tail))
        self.bytes_read += len(chunk.data) if chunk else 0
        return chunk


def numbered(start, stop):
    return b"".join(b"line %d\n" % number for number in range(start, stop))


def texts(page):
    return [log_line.text_of(line.raw) for line in page.lines]


@pytest.fixture
def log(tmp_path):
    return File(tmp_path / "log")


def test_a_ten_gigabyte_log_costs_one_block(log):
    with log.path.open("wb") as file:
        file.seek(10 * 2**30)
        file.write(numbered(0, 20_000))
    assert texts(pages.tail(log))[-1] == "line 19999"
    assert log.bytes_read == pages.BLOCK // 4


def test_a_huge_progress_bar_is_one_line_and_costs_its_tail(log):
    log.append(b"start\n" + b"\r 50%|#####     |" * 3_000_000 + b"\r100%|##########|")
    page = pages.tail(log)
    assert texts(page) == ["100%|##########|"]
    assert log.bytes_read < 3 * pages.LARGEST_READ
    page = pages.earlier(log, page, 10, budget=64 * pages.LARGEST_READ)
    assert texts(page) == ["start", "100%|##########|"]
    assert len(page.lines[1].raw) <= pages.LONGEST_LINE


def test_paging_back_and_forth_shows_every_line_in_bounded_memory(log):
    log.append(numbered(0, 20_000))
    page = pages.tail(log)
    seen = set(texts(page))
    while page.start:
        page = pages.earlier(log, page, 200, pages.LARGEST_READ)
        seen |= set(texts(page))
        assert len(page.lines) <= pages.MOST_LINES
    assert seen == {f"line {number}" for number in range(20_000)}
    seen -= set(texts(page))
    while page.end < page.size:
        page = pages.later(log, page, 200, pages.LARGEST_READ)
        seen -= set(texts(page))
        assert len(page.lines) <= pages.MOST_LINES
    assert not seen


def test_a_line_written_in_two_parts_is_one_line(log):
    log.append(b"caf\xc3")
    page = pages.tail(log)
    log.append(b"\xa9\nnext")
    assert texts(pages.caught_up(log, page)) == ["café", "next"]


def test_a_fast_writer_is_skipped_not_read(log):
    log.append(b"first\n")
    page = pages.tail(log)
    log.append(numbered(0, 300_000))
    assert texts(pages.caught_up(log, page))[-1] == "line 299999"
    assert log.bytes_read < 3 * pages.BLOCK


@pytest.mark.parametrize("new", [b"", b"short\n", b"a longer text than there was before\n"])
def test_a_log_that_was_started_over_is_read_afresh(log, new):
    log.append(b"the old text\n")
    page = pages.tail(log)
    log.path.write_bytes(new)
    page = pages.caught_up(log, page)
    assert page.restarted
    assert texts(page) == new.decode().splitlines()


def test_a_log_may_vanish_and_come_back(log):
    log.append(b"one\n")
    page = pages.tail(log)
    log.path.unlink()
    page = pages.caught_up(log, page)
    assert not page.exists
    log.append(b"two\n")
    assert texts(pages.caught_up(log, page)) == ["two"]


@pytest.mark.parametrize("at", [0, 2**16 - 3, 2**20 - 3, 2**21])
def test_search_finds_a_word_across_block_edges(log, at):
    log.append(b"." * at + b"Needle" + b"." * (2**20 - 3))
    size, pattern = log.path.stat().st_size, log_search.literal("needle")
    assert log_search.forwards(log, pattern, 0, lambda _: True) == at
    assert log_search.backwards(log, pattern, size, lambda _: True) == at
    assert log_search.backwards(log, pattern, at, lambda _: True) is None
    assert log_search.forwards(log, log_search.literal("NEEDLE"), 0, lambda _: True) is None


def test_search_stops_when_told(log):
    log.append(b"." * 2**22 + b"needle")
    assert log_search.forwards(log, log_search.literal("needle"), 0, lambda at: at == 0) is None
    assert log.bytes_read < 2 * pages.LARGEST_READ


def test_a_metric_named_error_is_not_the_first_error():
    assert not log_search.ERROR.search(b"val_error: 0.31 | top1 error 0.2 | errors=0")
    assert log_search.ERROR.search(b"ValueError: bad shape")


def test_colours_stay_and_other_escapes_go():
    raw = b"\x1b]0;title\x07\x1b[2J\x1b[31;5;8mred\x1b[0m\t[/a]\x00\n"
    (red, style), (rest, _) = log_line.runs(raw)
    assert (red, rest) == ("red", "     [/a]�")
    assert style.color.number == 1 and not style.blink and not style.conceal


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(
        st.binary(max_size=6) | st.sampled_from([b"\x1b[", b"38;5;", b"m", b"\r", "語🙂".encode()])
    )
)
def test_any_bytes_wrap_into_safe_rows(pieces):
    raw = b"".join(pieces).replace(b"\n", b"")
    text = log_line.text_of(raw)
    assert not any(ord(char) < 32 or 127 <= ord(char) < 160 for char in text)
    rows = [text[start:end] for start, end in log_line.row_spans(raw, 7)]
    assert "".join(rows) == text
    assert all(cell_len(row) <= 7 for row in rows)
