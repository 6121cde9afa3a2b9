import json
import tomllib

import jsonschema
import pytest


def test_the_starter_file_runs_and_is_never_overwritten(jobterm):
    jobterm("init")
    jobterm("launch", "queue.toml", "--set", "epochs=2", "--wait")
    assert jobterm.job(1)["metrics"] == {"loss": 0.33}
    assert jobterm.log("report") == "all seeds are done\n"
    jobterm.write("queue.toml", "mine")
    jobterm("init", code=2)
    assert jobterm.read("queue.toml") == "mine"


def test_its_commented_keys_are_valid_too(jobterm):
    jobterm("init")
    lines = jobterm.read("queue.toml").splitlines()
    every_key = [line[2:] if line[:2] == "# " and " = " in line[:15] else line for line in lines]
    table = tomllib.loads("\n".join(every_key))
    assert "partition" in table["defaults"]
    jsonschema.validate(table, json.loads(jobterm("init", "--schema", "queue").stdout))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("queue", "[[job]]\ngpu = 1"),
        ("queue", "[[job]]\ntime = 90"),
        ("config", "[local]\ncpu = 1"),
    ],
)
def test_the_schemas_refuse_what_the_parser_does(jobterm, kind, text):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(
            tomllib.loads(text), json.loads(jobterm("init", "--schema", kind).stdout)
        )
