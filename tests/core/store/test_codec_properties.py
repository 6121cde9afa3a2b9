"""Any job survives its file, and a file that was cut or mistyped is never taken for a job."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import pytest
import tomli
from hypothesis import given, settings
from hypothesis import strategies as st

from jobterm.core.errors import BadInput
from jobterm.core.job import Attempt, Job
from jobterm.core.rows import row_of
from jobterm.core.schedulers import BACKENDS
from jobterm.core.spec import Spec
from jobterm.core.store import codec

AWKWARD = ["\n# end\n", "\r\n", '"""', "\\", "\0", "\x7f", "\udcff", "é", "{id}", "a", ""]
texts = st.lists(st.sampled_from(AWKWARD), max_size=3).map("".join)
PLAIN = {
    str: texts,
    Any: texts,
    bool: st.booleans(),
    int: st.integers(0, 2**40),
    float: st.floats(allow_nan=False),
}


def values_of(kind):
    """From the annotations, so that a new field is covered as soon as it is added."""
    parts = [each for each in get_args(kind) if each is not NoneType]
    if hasattr(kind, "_fields"):
        fields = {name: values_of(each) for name, each in kind.__annotations__.items()}
        return st.fixed_dictionaries({}, optional=fields).map(lambda given: kind(**given))
    if get_origin(kind) is tuple:
        return st.lists(values_of(parts[0]), max_size=2).map(tuple)
    if get_origin(kind) is Mapping:
        return st.dictionaries(texts, values_of(parts[1]), max_size=2)
    if get_origin(kind) is Literal:
        return st.sampled_from(parts)
    return st.one_of(map(values_of, parts)) if parts else PLAIN[kind]


@st.composite
def jobs(draw):
    job = draw(values_of(Job))._replace(unknown=())
    attempts, backend = job.attempts or (Attempt(),), draw(st.sampled_from(list(BACKENDS)))
    return job._replace(id=job.id + 1, backend=backend, axes=tuple(job.params), attempts=attempts)


@settings(max_examples=50)
@given(jobs(), st.floats(0, 1))
def test_a_job_reads_back_whole_and_never_from_a_part(job, share):
    data = codec.encode(job)
    assert codec.decode(data, "file") == job
    cut = int(share * (len(data) - 2))
    for part in (data[:cut], data[: data.rfind(b"\n", 0, cut) + 1]):
        with pytest.raises(ValueError):
            codec.decode(part, "file")


def test_an_update_sees_an_edit_that_left_the_files_size_and_time(context):
    store = context.store
    store.add([Job(id=store.reserve(1).start, name="old", spec=Spec(command="x"))], {})
    path = Path(store.layout.job_file(range(1, 2), 1))
    was = path.stat()
    path.write_text(path.read_text().replace('"old"', '"new"').replace('"x"', '"y"'))
    os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
    [job] = store.update([1], lambda job: job._replace(note="seen"))
    assert (job.name, job.spec.command) == ("new", "y")


@given(st.lists(st.binary(max_size=3) | st.just("\U0010fe99".encode())).map(b"".join))
def test_a_command_keeps_its_bytes(argument):
    job = Job(id=1, spec=Spec(command=(os.fsdecode(argument),)))
    assert os.fsencode(codec.decode(codec.encode(job), "file").spec.command[0]) == argument


@pytest.mark.parametrize("value", [1, 1.5, "text", True, [1], ["a"], [[]], {"a": 1}, [{"a": 1}]])
def test_any_value_in_any_field_is_refused_or_can_be_listed(value):
    whole = codec.encode(Job(id=1, spec=Spec(command="x"), attempts=(Attempt(token="t"),)))
    places = [
        (Job, lambda t: t),
        (Spec, lambda t: t["spec"]),
        (Attempt, lambda t: t["attempts"][0]),
    ]
    for record, part_of in places:
        for field in record._fields:
            table = tomli.loads(whole.decode())
            part_of(table)[field] = value
            with suppress(ValueError, BadInput):
                row = row_of(codec.decode(codec.dump_toml(table) + b"# end", "file"))
                assert row.queue_order + sum(row.after_ids) + (row.cpus or 0) + (row.time or 0) >= 0


def test_a_field_that_only_equals_the_last_jobs_is_written_as_itself():
    params = {"a": "1", "b": "2"}
    for value in (1, 1.0, True, {"a": 1, "b": 2}, {"b": 2, "a": 1}, params, params):
        assert repr(tomli.loads(codec.dump_like_last({"x": value}).decode())["x"]) == repr(value)
        params["a"] += "0"
