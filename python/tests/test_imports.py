"""No files of the package import each other in a circle, not even inside functions or under TYPE_CHECKING."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import sa_jit


def read_package():
    """Each file's text, by its dotted name. The native module has none."""
    root = Path(sa_jit.__file__).parent
    files = {file.relative_to(root.parent).with_suffix(""): file for file in root.rglob("*.py")}
    sources = {".".join(path.parts): file.read_text(encoding="utf-8") for path, file in files.items()}
    return sources | {"sa_jit._native": ""}


def imported_names(module, text):
    """The dotted names that a file imports, wherever in it that happens."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = module.split(".")[: -node.level] if node.level else []
            source = package + [node.module] if node.module else package
            yield from (".".join([*source, alias.name]) for alias in node.names)


def home(name, sources):
    """The file that has a name, or None if it is of another package."""
    parent = name.rpartition(".")[0]
    return next((each for each in (name, f"{name}.__init__", parent, f"{parent}.__init__") if each in sources), None)


def imports(sources):
    """For each file, the files that it imports."""
    return {
        module: {home(name, sources) for name in imported_names(module, text)} - {None}
        for module, text in sources.items()
    }


def test_no_files_import_each_other_in_a_circle():
    graph = imports(read_package())
    assert sum(map(len, graph.values())) > 100
    graphlib.TopologicalSorter(graph).prepare()


def test_the_tracer_lists_its_modules_in_the_order_of_their_imports():
    sources = read_package()
    listing = sources.pop("sa_jit._trace.__init__").partition("before it:")[2]
    order = [f"sa_jit._trace.{name}" for name in re.findall(r"`(\w+)`", listing)]
    assert sorted(order) == sorted(name for name in sources if name.startswith("sa_jit._trace."))
    graph = imports(sources)
    for place, module in enumerate(order):
        assert graph[module].isdisjoint(order[place:]), module


@pytest.mark.parametrize(
    "back",
    [
        "from .. import a",
        "import p.a",
        "def f():\n    from ..a import thing",
        "if TYPE_CHECKING:\n    from p.a import Thing",
        "from .. import exported",
    ],
)
def test_a_circle_is_seen_however_it_is_written(back):
    sources = {"p.__init__": "from .a import exported", "p.a": "from .q import b", "p.q.__init__": "", "p.q.b": ""}
    graphlib.TopologicalSorter(imports(sources)).prepare()
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(imports(sources | {"p.q.b": back})).prepare()
