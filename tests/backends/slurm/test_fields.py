import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobterm.backends.slurm import fields
from jobterm.backends.slurm.fields import JobId


@pytest.mark.parametrize(
    ("text", "parsed", "count"),
    [
        ("1879824", JobId("1879824"), 1),
        ("1918094.34", JobId("1918094", step="34"), 1),
        ("42953390_320", JobId("42953390", "320"), 1),
        ("1879824.batch", JobId("1879824", step="batch"), 1),
        ("1879824.extern", JobId("1879824", step="extern"), 1),
        ("1902893.interactive", JobId("1902893", step="interactive"), 1),
        ("8012944_24093.0", JobId("8012944", "24093", step="0"), 1),
        ("42271120_[7-8%1]", JobId("42271120", "7-8%1"), 2),
        ("5_[0-400:2%5]", JobId("5", "0-400:2%5"), 201),
        ("123+0", JobId("123", component="0"), 1),
    ],
)
def test_job_ids(text, parsed, count):
    assert fields.job_id(text) == parsed
    assert len(parsed.each()) == count


@pytest.mark.parametrize("text", ["", "12_", "12;x", "١٢", "12 13", "-1", "12_[$(x)]"])
def test_what_is_no_job_id(text):
    assert fields.job_id(text) is None


def test_moments():
    assert fields.moment("None") is fields.moment("Unknown") is fields.moment("N/A") is None
    assert fields.moment("1757685972") == 1757685972
    assert time.localtime(fields.moment("2025-09-12T14:06:12"))[:6] == (2025, 9, 12, 14, 6, 12)


@pytest.mark.parametrize(
    ("text", "code"), [("0:0", 0), ("3:0", 3), ("0:9", 137), ("768", 3), ("15", 143), ("", 0)]
)
def test_exit_codes(text, code):
    assert fields.exit_code(text) == code


@pytest.mark.parametrize(
    ("text", "mib"),
    [
        ("0", 0),
        ("1T", 1024**2),
        ("128G", 128 * 1024),
        ("64Gn", 64 * 1024),
        ("10.5G", 10752),
        ("492800M", 492800),
        ("4840108K", 4840108 / 1024),
        ("0?", None),
    ],
)
def test_memory(text, mib):
    assert fields.memory(text) == mib


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("4:59", 299),
        ("00:00:00", 0),
        ("14:50.006", 890.006),
        ("5-23:01:30", 514890),
        ("UNLIMITED", None),
        ("Partition_Limit", None),
        ("INVALID", None),
    ],
)
def test_durations(text, seconds):
    assert fields.duration(text) == seconds


@pytest.mark.parametrize(
    ("nodes", "first"),
    [
        ("gpu-2", "gpu-2"),
        ("c1-29", "c1-29"),
        ("bigmem-2", "bigmem-2"),
        ("node1321", "node1321"),
        ("c1-[9-10]", "c1-9"),
        ("None assigned", ""),
        ("node[1281-1288,1301-1304,1309-1312,1365-1372,1377-1384]", "node1281"),
        ("r[01-02]n[3,5],big", "r01n3"),
    ],
)
def test_node_lists(nodes, first):
    assert fields.first_host(nodes) == first


@pytest.mark.parametrize(
    ("text", "cpus", "gpus"),
    [
        ("cpu=32,mem=64G,node=1", "32", {}),
        ("cpu=128,mem=492800M,node=1", "128", {}),
        ("cpu=2560,node=32,gres/gpu=256", "2560", {"": 256}),
        ("cpu=1,mem=10G,node=1,billing=2", "1", {}),
        ("cpu=6,gres/gpu=1,mem=48G,node=1", "6", {"": 1}),
        ("billing=32,cpu=32,mem=64G,node=1", "32", {}),
        ("cpu=24,node=1,billing=112,gres/gpu=2", "24", {"": 2}),
        ("billing=76,cpu=24,gres/gpu:rtx30=1,gres/gpu=1,mem=600G,node=1", "24", {"rtx30": 1}),
        ("billing=78,cpu=48,gres/gpu:a100_80=4,gres/gpu=4,mem=384G,node=1", "48", {"a100_80": 4}),
        ("cpu=2,gres/gpumem=40G,gres/gpuutil=90", "2", {}),
    ],
)
def test_trackable_resources(text, cpus, gpus):
    assert fields.tres(text)["cpu"] == cpus
    assert fields.gpus(text) == gpus


_NOT_GPUS = (
    "nsight:no_consume:1,pfsdir:scratch:no_consume:1,gpfs:scratch:no_consume:1,"
    "gpfs:ess:no_consume:1,vis:no_consume:1,overlay:apps:no_consume:1,"
    "overlay:apps_src:no_consume:1,bind:apps:no_consume:1,bind:apps_src:no_consume:1"
)


@pytest.mark.parametrize(
    ("text", "gpus"),
    [
        ("N/A", {}),
        ("gres/gpu:1", {"": 1}),
        ("gres:gpu:v100", {"v100": 1}),
        (f"gpu:a100:4(S:0-3),{_NOT_GPUS}", {"a100": 4}),
        (f"gpu:a100:2(S:2,7),{_NOT_GPUS}", {"a100": 2}),
        ("gpu:(null):3(IDX:0-2)", {"": 3}),
        ("gpu:1g.5gb:7,gpu:2080:2", {"1g.5gb": 7, "2080": 2}),
    ],
)
def test_generic_resources(text, gpus):
    assert fields.gpus(text) == gpus


def test_dependencies():
    assert fields.dependencies("(null)") == []
    assert fields.dependencies("afterok:22783211_*(failed)") == [("afterok", "22783211")]
    assert fields.dependencies("afterany:1_2(unfulfilled),singleton(unfulfilled)") == [
        ("afterany", "1_2"),
        ("singleton", ""),
    ]


@given(st.sets(st.integers(0, 300), min_size=1))
def test_folded_ids_name_the_same_tasks(indices):
    ids = [f"12_{index}" for index in sorted(indices)]
    [folded] = fields.folded_ids(ids)
    assert fields.job_id(folded).each() == ids


@given(st.text() | st.text("0123456789:-.,_[]()%=+TKGgpures/", max_size=30))
def test_no_text_makes_a_parser_raise(text):
    assert isinstance(fields.exit_code(text), int)
    assert all(count > 0 for count in fields.gpus(text).values())
    for parse in (fields.moment, fields.duration, fields.memory):
        assert parse(text) is None or isinstance(parse(text), float)
    assert fields.job_id(text) is None or fields.job_id(text).base.isdigit()
    assert all(kind for kind, _ in fields.dependencies(text))
