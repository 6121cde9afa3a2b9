import pytest

from jobterm.core.logs.text import plain, visible_line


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
