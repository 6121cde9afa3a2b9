import pytest

from jobterm.core.files.keys import keys_from_flags


@pytest.mark.parametrize(
    "values",
    [
        ["[1,1]", "[2,2]"],
        ["[[1,2],[3,4]]", "(0.9,0.99)", "{a:1,b:2}", "plain"],
        ['"a,b"', "'c,d'", '["e]","f"]'],
        ["it's", "isn't"],
        ["[open", "1..3"],
        ["shut]", "4"],
    ],
)
def test_a_sweep_is_split_only_at_commas_between_its_values(values):
    assert keys_from_flags({"sweep": [f"x={','.join(values)}"]}) == {"sweep": {"x": values}}


def test_a_glob_keeps_its_commas():
    assert keys_from_flags({"outputs": ["a[1,2].pt,b"]}) == {"outputs": ["a[1,2].pt", "b"]}
