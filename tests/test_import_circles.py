"""No module imports itself by way of others, even lazily or only for its types."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def circle_in(package):
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return set(error.args[1])
    return set()


def test_there_is_no_import_circle():
    assert circle_in("jobterm") == set()


@pytest.mark.parametrize("guard", ["def later():", "if TYPE_CHECKING:"])
def test_a_hidden_circle_would_be_found(tmp_path, monkeypatch, guard):
    (package := tmp_path / "circular").mkdir()
    (package / "__init__.py").touch()
    (package / "a.py").write_text("from circular import b")
    (package / "b.py").write_text(f"{guard}\n    from circular import a")
    monkeypatch.syspath_prepend(tmp_path)
    assert circle_in("circular") == {"circular.a", "circular.b"}
