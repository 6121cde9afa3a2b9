"""Reading a file as people save it, and naming the line that is wrong."""

import pytest

from jobterm.core.errors import BadInput
from jobterm.core.files.queuefile import read_queue_file

STEP = '[[job]]\ncommand = "true"\n'


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_any_editors_file_reads_the_same(drafts, encoding, ending):
    text = "[[job]]\ncommand = '''echo é\necho 日本'''\n".replace("\n", ending)
    assert drafts(text.encode(encoding)).jobs[0].spec.command == "echo é\necho 日本"


def test_bytes_that_are_no_text_are_refused_with_their_line(refusal):
    said = refusal(f"{STEP}name = 'é'".encode("latin-1"))
    assert said.startswith("q.toml:3: ") and "save the file as UTF-8" in said


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("name = “a”", "curly quotes"),
        ("name\u00a0= 'a'", "invisible character"),
        ("```", "Markdown fence"),
        ("[job]", "two brackets"),
        ("gpus: 1", "equals sign"),
        ("snapshot = True", "lower case"),
        (r'progress = "\d+"', "use single quotes"),
        ('name = "a\n', "Close the quote"),
        ("time = 90m", "need quotes"),
        ("command = 'again'\n", "set twice"),
        ("gpu = 1", "Did you mean 'gpus'?"),
        ("max-parallel = 1", "Did you mean 'max_parallel'?"),
        ("ntasks = 4", "Did you mean 'tasks'?"),
        ("order = 'any'", "belongs at the top"),
        ("script = 'a.sh'", "a command or a script, not both"),
    ],
)
def test_a_mistake_gets_its_line_and_its_fix(refusal, line, fix):
    said = refusal(STEP + line)
    assert said.startswith("q.toml:3: ") and fix in said


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("", "q.toml:1: it has no step"),
        (f"name = 'a'\ngpus = 1\n{STEP}", "q.toml:2: put 'gpus' under [[job]] or [defaults]"),
        (f"{STEP}cpus = 1\n{STEP}# cpus = 2\ncpus = 0", "q.toml:7: cpus: expected a whole number"),
        (f"[defaults]\ncpus = '{{n}}'\n{STEP}sweep.n = [0]", "q.toml:2: cpus: expected"),
        (f"{STEP}name = 'a'\n{STEP}name = 'a'", "q.toml:6: two steps are named 'a'"),
        (f"{STEP}env = {'[' * 20}{']' * 20}", "q.toml nests more than 16 levels"),
    ],
)
def test_the_line_is_the_one_that_holds_the_key(refusal, text, start):
    assert refusal(text).startswith(start)


def test_a_huge_file_is_refused_and_a_missing_one_gets_a_guess(refusal):
    assert "over the limit of 1 MiB" in refusal(STEP + "#" * (1 << 20))
    with pytest.raises(BadInput, match=r"Did you mean 'q\.toml'\?"):
        read_queue_file("q.tmol")
