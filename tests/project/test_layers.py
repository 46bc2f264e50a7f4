"""Imports point one way, downwards."""

import ast
import importlib.util
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import mmlr_fast

PACKAGE = Path(mmlr_fast.__file__).parent
LAYERS = [
    "__main__",
    "__init__",
    "cli onnx",
    "dask sklearn plot demo",
    "loading",
    "fitting objective losses text",
    "_reporting",
    "_progress",
    "model",
    "formats",
    "_training",
    "_prediction",
    "_terms",
    "_checks",
    "_solvers",
    "_rows",
    "_problem _kernels",
    "_machine _sparse",
    "_extras _types _version _wording",
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}


def module_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


def imports_of(path):
    """Yield each relative import's module, and each name in it, which may be a module too."""
    package = module_of(path).rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from [module] * (module != "mmlr_fast")
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=module_of)
def test_a_module_imports_only_from_its_own_part_or_below(path):
    own = module_of(path).split(".")[1]
    for target in (name.split(".")[1] for name in imports_of(path)):
        assert target == own or DEPTH[target] > DEPTH[own]


def test_no_modules_import_each_other_in_a_circle():
    """Imports for type checking count too."""
    graph = {module_of(path): set(imports_of(path)) for path in PACKAGE.rglob("*.py")}
    TopologicalSorter(graph).prepare()
    assert "mmlr_fast._solvers.problem" in graph["mmlr_fast._solvers.solve"]
