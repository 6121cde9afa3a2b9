import pytest

from jobterm.core.text import aligned, one_line, plain, spelled_ids, visible_line


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("\x1b[1;31mred\x1b[0m [/data]", "red [/data]"),
        ("a\x1b]0;title\x07b", "ab"),
        ("\x1b]8;;file:///x\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("a\x1b]52;c;never closed\nb", "a\nb"),
        ("a\x9b2Jb\x1bcc\x00\x07\x7f\r", "abc"),
        ("a\u202eb\udc80", "ab"),
        ("é\t✓\n", "é\t✓\n"),
    ],
)
def test_plain(text, safe):
    assert plain(text) == safe


@pytest.mark.parametrize(
    ("raw", "shown"),
    [(b"10%\r20%", "20%"), (b"done\r\n", "done"), (b"a\r  \r\x1b[A", "a"), (b"\r", "")],
)
def test_visible_line(raw, shown):
    assert visible_line(raw) == shown


def test_a_stand_in_marks_control_characters_but_not_escape_sequences():
    assert plain("a\0b\x1b[31mc\n", "?") == "a?bc\n"


def test_one_line_has_no_break_tab_or_escape():
    assert one_line("a\r\n\tb \x1b[1mc\n") == "a b c"


def test_columns_line_up_in_cells_and_empty_ones_go():
    lines = [("A", "B", "C"), ("語語", "", "x")]
    assert aligned(lines) == ["A     C", "語語  x"]
    assert aligned(lines, keep_empty=True) == ["A     B  C", "語語     x"]
    assert aligned(lines[:1]) == ["A  B  C"]


def test_numbers_fold_into_ranges():
    assert spelled_ids([12, 4, 6, 5, 0]) == "0,4-6,12"
