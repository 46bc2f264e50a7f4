"""Imports point one way, downwards."""

import ast
import importlib.util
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
    "_tasks",
    "_sparse _threads",
    "_cgroups _extras _types _version _wording",
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}


@pytest.mark.parametrize(
    "path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: str(path.relative_to(PACKAGE))
)
def test_a_module_imports_only_from_its_own_part_or_below(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = importlib.util.resolve_name(
                "." * node.level + (node.module or ""), ".".join(parts[:-1])
            )
            for alias in node.names:
                target = f"{module}.{alias.name}".split(".")[1]
                assert target == parts[1] or DEPTH[target] > DEPTH[parts[1]]
