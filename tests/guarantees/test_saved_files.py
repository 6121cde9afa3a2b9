"""Files as people and their editors save them."""

import codecs

import pytest

from jobterm.actions.launch.request import from_file
from jobterm.core.config import Config, parse_config
from jobterm.core.errors import BadInput
from jobterm.core.files.document import read_text
from jobterm.core.files.drafts import draft_jobs
from jobterm.core.files.steps import Overrides
from jobterm.themes.load import load_theme

QUEUE = '''[[job]]
name = "café"
command = """
echo {seed}
echo two
"""
sweep = { seed = "1..2" }
'''
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-le"),
    "no last newline": lambda text: text.rstrip().encode(),
}
READERS = {
    QUEUE: lambda path: draft_jobs(from_file(str(path)), Overrides(), Config()).jobs,
    '[local]\ncpus = 3\n[defaults]\nenv.A = "é"\n': lambda path: parse_config(
        str(path), read_text(str(path))
    ),
    'description = "é"\ndark = false\n': lambda path: load_theme(path.stem, str(path.parent)),
}


@pytest.fixture
def jobs_in(tmp_path):
    def read(text):
        (tmp_path / "q.toml").write_text(text)
        return READERS[QUEUE](tmp_path / "q.toml")

    return read


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_queue_file_a_config_and_a_theme_read_the_same_however_saved(tmp_path, save):
    path = tmp_path / "file.toml"
    for text, read in READERS.items():
        path.write_text(text, "utf-8")
        clean = read(path)
        path.write_bytes(save(text))
        assert read(path) == clean


@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("memory", "1 GB", 1024),
        ("memory", "1.5gib", 1536),
        ("time", "1h 30min", 5400),
        ("time", "1-02:00:00", 93600),
        ("time", "1.5 Hours", 5400),
    ],
)
def test_sizes_and_times_as_people_write_them(jobs_in, key, written, value):
    assert {getattr(job.spec, key) for job in jobs_in(f'{QUEUE}{key} = "{written}"')} == {value}


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("[[jobs]]", "Did you mean 'job'"),
        ("[job]", "two brackets"),
        ("gpu = 1", "Did you mean 'gpus'"),
        ("gpu-memory = '8G'", "Did you mean 'gpu_memory'"),
        ("lock = “disk”", "curly quotes"),
        ('lock = "disk', "Close the quote"),
        ("lock\u00a0= 'disk'", "invisible character"),
        ("time = 90", '"90m"'),
        ("time = 90m", "need quotes"),
        ('time = "24:00"', '"24:00:00"'),
        ("memory = 8", '"8G"'),
        ("gpus: 1", "equals sign"),
        ("snapshot = True", "lower case"),
        (r'cwd = "C:\Users\me"', "single quotes"),
        ('name = "again"', "set twice"),
        ("```", "Markdown fence"),
    ],
)
def test_a_near_miss_gets_its_line_and_its_fix(jobs_in, line, fix):
    with pytest.raises(BadInput, match=r"q\.toml:8: ") as refusal:
        jobs_in(QUEUE + line)
    assert fix in str(refusal.value)


SBATCH, SUBMIT = "#!/bin/sh\n#SBATCH -J mine\ntrue\n", "executable = /bin/true\nqueue 2\n"


@pytest.mark.parametrize(
    ("text", "saved", "said"),
    [
        (SBATCH, "crlf", "line ends"),
        (SBATCH, "cr", "line ends"),
        (SBATCH, "bom", "byte order mark"),
        (SBATCH, "powershell", "UTF-16"),
        (SUBMIT, "crlf", "2 queued"),
        (SUBMIT, "cr", "line ends"),
        (SUBMIT, "bom", "byte order mark"),
        (SUBMIT, "powershell", "UTF-16"),
    ],
)
def test_a_script_that_its_scheduler_would_reject_gets_the_reason(
    jobterm, cluster, text, saved, said
):
    jobterm.use_cluster(cluster.ssh_config)
    (jobterm.project / "script").write_bytes(SAVED[saved](text))
    code = 0 if "queued" in said else 2
    assert said in jobterm("launch", "script", "--remote", "cluster", "--dry-run", code=code).stderr
