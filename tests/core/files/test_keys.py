"""What each key means, in a file and as a flag."""

import pytest

from jobterm.core.errors import BadInput
from jobterm.core.files.keys import keys_from_flags, merged, parse_key
from jobterm.core.spec import Condition, Container, Warn

STEP = '[[job]]\ncommand = "true"\n'


@pytest.mark.parametrize(
    ("key", "in_a_file", "as_a_flag", "value"),
    [
        ("time", '"90m"', "1:30:00", 5400),
        ("time", '"2d"', "48h", 172800),
        ("memory", '"2G"', "2048M", 2048),
        ("gpus", "2", "2", 2),
        ("gpu_ids", "[1, 0]", "1,0", (1, 0)),
        ("env", "{ LR = 1e-3 }", "LR=1e-3", {"LR": "1e-3"}),
        ("snapshot", "true", "true", True),
        ("hosts", '["a", "me@b"]', "a,me@b", ("a", "me@b")),
        ("container", '"torch.sif"', "torch.sif", (Container("torch.sif"),)),
        ("wait_for", '[{ file = "go" }]', "file=go", (Condition(file="go"),)),
        ("slurm", '{ partition = "gpu" }', "partition=gpu", {"partition": "gpu"}),
    ],
)
def test_a_key_and_its_flag_give_the_same_value(drafts, key, in_a_file, as_a_flag, value):
    [written] = drafts(f"{STEP}{key} = {in_a_file}").jobs
    [typed] = drafts(STEP, keys=keys_from_flags({key: [as_a_flag]})).jobs
    assert getattr(written.spec, key) == getattr(typed.spec, key) == value


def test_a_warnings_signal_has_one_name_however_it_is_spelled():
    typed = keys_from_flags({"warn": ["sigusr2@5m"]})["warn"]
    assert parse_key("warn", typed) == Warn("USR2", 300)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("time = 90", "add a unit"),
        ('time = "0s"', "leave it out for none"),
        ("gpus = [0, 1]", "gpu_ids (--gpu-ids) says which"),
        ("gpu_ids = [1, 1]", "named twice"),
        ("retries = -1", "a whole number from 0"),
        ('snapshot = "yes"', "true or false"),
        ('env = { "A B" = 1 }', "cannot name a variable"),
        ('remote = "two words"', "is not a host"),
        ('backend = "slrum"', "Did you mean 'slurm'?"),
        ('warn = { signal = "KILL" }', "cannot be warned by KILL"),
        ('wait_for = [{ file = "a", pid_exit = 1 }]', "exactly one of"),
        ('wait_for = [{ log = "a" }]', "either matches"),
        ('wait_for = [{ log = "a", matches = "(" }]', "not a regular expression"),
        ('container = ["none", "a.sif"]', "must come last"),
        ('slurm = { "a b" = 1 }', "not the name of an option"),
    ],
)
def test_a_bad_value_gets_its_line_its_key_and_the_fix(refusal, line, said):
    message = refusal(STEP + line)
    assert message.startswith(f"q.toml:3: {line.split()[0]}: ") and said in message


def test_a_bad_flag_is_named_as_it_was_typed():
    with pytest.raises(BadInput, match=r"^--max-parallel: expected a whole number from 1"):
        keys_from_flags({"max_parallel": ["0"]})


@pytest.mark.parametrize(
    ("lower", "upper", "kept"),
    [
        ({"command": "a", "cpus": 1}, {"script": "b"}, {"cpus": 1}),
        ({"nodes": 2}, {"hosts": ["a"]}, {}),
        ({"gpus": 2}, {"gpu_ids": [0]}, {}),
        ({"gpu_ids": [0]}, {"gpus": 2}, {}),
        ({"gpu_ids": [0, 1]}, {"gpus": 2}, {"gpu_ids": [0, 1]}),
        ({"gpu_type": "a100", "gpu_memory": "1G"}, {"gpus": 0}, {}),
    ],
)
def test_a_later_layer_displaces_what_it_contradicts(lower, upper, kept):
    assert merged(lower, upper) == kept | upper
