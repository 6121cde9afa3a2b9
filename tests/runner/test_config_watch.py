import pytest

from jobterm.core.errors import BadInput
from jobterm.runner.config_watch import ConfigWatch


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "config.toml").write_text("first")
    return path


def test_each_change_is_told_once(file):
    watch = ConfigWatch(str(file), "first")
    assert watch.new_text() is None
    file.write_text("the second")
    assert [watch.new_text(), watch.new_text()] == ["the second", None]


@pytest.mark.parametrize("meanwhile", ["", "the sec"])
def test_a_file_that_is_being_saved_is_not_taken_for_the_config(file, monkeypatch, meanwhile):
    watch = ConfigWatch(str(file), "first")
    file.write_text(meanwhile)
    with monkeypatch.context() as editor:
        editor.setattr("time.sleep", lambda _: file.write_text("the second"))
        assert watch.new_text() is None
    assert watch.new_text() == "the second"


def test_an_unreadable_file_is_told_once_and_so_is_its_mending(file):
    watch = ConfigWatch(str(file), "first")
    file.unlink()
    file.mkdir()
    with pytest.raises(BadInput):
        watch.new_text()
    assert watch.new_text() is None
    file.rmdir()
    file.write_text("first")
    assert watch.new_text() == "first"
