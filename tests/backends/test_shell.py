"""Whatever a value holds, a real shell reads it back as that value."""

import os
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobterm.backends import shell

SHELLS = {"bash": ["bash"], "dash": ["dash"], "busybox": ["busybox", "sh"]}
PIECES = [*"'\"`$\\{}()[]*?~!#;&|<>= \t\n-é", "$(echo x)", "${x}", "{x}", "\udcff", "a", "0"]
VALUES = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
# Places in shell code, each of which prints its value between < and >.
PLACES = [
    "printf '<%s>' {x}",
    "printf %s '<{x}>'",
    'printf %s "<{x}>"',
    'printf %s "$(printf "<%s>" {x})"',
    "printf %s \"$(printf %s '<{x}>')\"",
    "(printf '<%s>' {x:s})",
    "# it's a comment\nprintf '<%s>' {x}",
    ": \\' \"'\" '\"' \"a #b\"; printf '<%s>' {x}",
    "v={x}; printf '<%s>' \"$v\"",
    "case a in a) printf '<%s>' {x} ;; esac",
]
every_shell = pytest.mark.parametrize("name", SHELLS)
quick = settings(max_examples=40, deadline=None, database=None)


def output(name, code):
    program, *arguments = SHELLS[name]
    done = subprocess.run(
        [shutil.which(program), *arguments], input=os.fsencode(code), capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return os.fsdecode(done.stdout)


@every_shell
@quick
@given(value=VALUES, around=VALUES.filter(lambda text: not set(text) & set("{}$")))
def test_a_word_is_one_word(name, value, around):
    word = shell.word(f"{around}{{x}}{around}{{attempt}}", {"x": value})
    printed = output(name, f"JOBTERM_ATTEMPT='1 *'; printf '<%s>' {word}")
    assert printed == f"<{around}{value}{around}1 *>"


@every_shell
@quick
@given(value=VALUES, places=st.lists(st.sampled_from(PLACES), min_size=1, max_size=4))
def test_a_value_in_code_stays_data(name, value, places):
    extra = {"JOBTERM_X": value}
    code = shell.code("\n".join(places), {"x": value}, extra)
    assert output(name, shell.exports(extra) + code) == f"<{value}>" * len(places)


def test_what_is_not_a_placeholder_is_left_alone():
    code = """awk '{print $1}' ${x} '{"a": 1}' {y}"""
    assert shell.code(code, {"x": "1"}, {}) == code


def test_a_name_that_no_shell_can_export_is_left_out():
    assert shell.exports({"a-b": "1", "x;y": "2", "é": "3", "ok": ""}) == "export ok=''\n"
