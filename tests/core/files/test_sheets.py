import pytest

from jobterm.core.errors import BadInput
from jobterm.core.files.sampling import drawn
from jobterm.core.files.sheets import pattern_points, sheet_points
from jobterm.core.files.sweep import parse_sweep

CLEAN = [{"sample": "007", "read_1": "a, b"}, {"sample": "1e3", "read_1": ""}]


def read(tmp_path, data):
    path = tmp_path / "s.csv"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return sheet_points(str(path))


@pytest.mark.parametrize(
    "data",
    [
        'sample,read_1\n007,"a, b"\n1e3,\n',
        "\ufeff sample ; read 1 ;;\r\n007;a, b;;\r\n;;;\r\n1e3;;;\r\n",
        "sample\tread_1\n007\ta, b\n\n1e3".encode("utf-16"),
        "```csv\nsample;read_1\n007;a, b\n1e3;\n```\n",
        "sep=;\nsample;read_1\n007;a, b\n1e3;\n",
        'Run of May,\n\n# notes\n#sample,read_1\n007, "a, b" \n#008,x\n1e3,\n',
    ],
)
def test_a_sheet_as_people_save_it(tmp_path, data):
    assert read(tmp_path, data) == CLEAN


@pytest.mark.parametrize(
    ("last", "count"), [("Total;;4,0", 2), ("Grand total:;x;4", 2), ("total;;7", 3), ("c;;4", 3)]
)
def test_a_last_row_is_left_out_only_if_it_is_a_labelled_sum(tmp_path, last, count):
    assert len(read(tmp_path, f"sample;kind;reads\na;x;1,5\nb;y;2,5\n{last}\n")) == count


def test_a_single_column_may_hold_anything(tmp_path):
    assert read(tmp_path, "sample\n007\nx y\n") == [{"sample": "007"}, {"sample": "x y"}]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ("a,b\n", "no row below its header"),
        ("a,b\n1,2\n1,2,3\n4,5\n", "s.csv:3: a value is in a column with no name"),
        ("a,b\n1,2\n1,2\n", "s.csv:3: this row repeats line 2"),
        ("a,a\n1,2\n", "two columns are named 'a'"),
        ("id,b\n1,2\n", "s.csv:1: {id} is reserved"),
        ('a,b\n1,"2\n3,4\n', "check its quotes"),
        (b"a,b\n\xe9,1\n", "save the file as UTF-8"),
    ],
)
def test_a_sheet_that_cannot_be_read_names_the_cause(tmp_path, data, complaint):
    with pytest.raises(BadInput) as error:
        read(tmp_path, data)
    assert complaint in str(error.value)


def test_a_pattern_gives_a_point_for_each_match():
    paths = ["d/b/b_R1.fq", "d/007/007_R1.fq", "d/007/007_R2.fq", "d/x/y_R1.fq"]
    assert pattern_points("d/{s}/{s}_R?.fq", paths) == [{"s": "007"}, {"s": "b"}]


def test_more_samples_only_add_points():
    axes = {
        "lr": "loguniform(1e-5, 1e-2)",
        "n": "int(1, 3)",
        "p": "uniform(0, .5)",
        "o": ["a", "b"],
    }
    few, many = (drawn(parse_sweep(axes), count) for count in (5, 200))
    assert many[:5] == few and len(many) == 200
    assert {each["n"] for each in many} == {"1", "2", "3"}
    assert all(0 <= float(each["p"]) <= 0.5 for each in many)
    assert 45 < sum(float(each["lr"]) < 1e-4 for each in many) < 90


def test_a_small_grid_is_drawn_whole_and_once():
    assert sorted(each["n"] for each in drawn(parse_sweep({"n": "1..4"}), 9)) == list("1234")
