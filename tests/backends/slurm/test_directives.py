import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobterm.backends.slurm.directives import read_directives, read_options
from jobterm.backends.slurm.options import as_arguments
from jobterm.core.errors import BadInput


def test_every_spelling_up_to_the_first_command():
    script = b"""#!/bin/bash
#SBATCH -J "my job" -c4 --exclusive --time 10  # why
##SBATCH --mem=1G

#SBATCH --part=gpu --output=logs/%x.out
echo
#SBATCH --nodes=2
"""
    assert read_directives(script, "x.sh") == {
        "job-name": "my job",
        "cpus-per-task": "4",
        "exclusive": "",
        "time": "10",
        "partition": "gpu",
        "output": "logs/%x.out",
    }


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (b"#!/bin/sh\r\necho\r\n", "dos2unix"),
        (b"\xef\xbb\xbf#!/bin/sh\n", "byte order mark"),
        ("#!/bin/sh\n".encode("utf-16"), "UTF-16"),
        (b"#SBATCH -c 2\n", "#!/bin/bash"),
        (b"#!/bin/sh\n#SBATCH -J 'open\n", "quote"),
    ],
)
def test_scripts_that_sbatch_would_reject(script, words):
    with pytest.raises(BadInput, match=words):
        read_directives(script, "x.sh")


@given(st.text())
def test_any_value_is_one_argument(value):
    line = shlex.join([*as_arguments({"comment": value, "exclusive": True}), "x.sh"])
    assert read_options(shlex.split(line)) == ({"comment": value, "exclusive": ""}, ["x.sh"])


def test_a_flag_of_a_newer_slurm_does_not_hide_the_next_option():
    script = b"#!/bin/sh\n#SBATCH --stepmgr\n#SBATCH --array=0-3\n"
    assert read_directives(script, "x.sh")["array"] == "0-3"
