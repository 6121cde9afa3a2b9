import pytest

from jobterm.core.errors import BadInput
from jobterm.core.spec import parse_mount


@pytest.mark.parametrize(
    ("text", "mount"),
    [
        ("/data", ("/data", "", False)),
        ("~/data:ro", ("~/data", "", True)),
        ("data:/in:rw", ("data", "/in", False)),
        ("/d/{seed:03d}:{run_dir}/d:ro", ("/d/{seed:03d}", "{run_dir}/d", True)),
    ],
)
def test_spellings(text, mount):
    assert parse_mount(text) == mount


@pytest.mark.parametrize("text", [":/in", "/data:in", "/data:readonly", "/a:/b:/c", "/a:/b:z"])
def test_anything_else_is_refused(text):
    with pytest.raises(BadInput, match="SOURCE:/TARGET"):
        parse_mount(text)
