"""The code's shape, as docs/architecture.md tells it."""

import ast
from pathlib import Path

import networkx as nx

PACKAGE = Path(__file__).parents[1] / "fsl_duck"


def imports():
    """Return the graph of imports, with those inside functions and those only for types."""
    files = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in PACKAGE.rglob("*.py")
    }
    graph = nx.DiGraph()
    for module, path in files.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                inner = (f"{node.module}.{each.name}" for each in node.names)
                names = [name if name in files else node.module for name in inner]
            else:
                names = [each.name for each in node.names] if isinstance(node, ast.Import) else []
            graph.add_edges_from((module, name) for name in names if name in files)
    return graph


def top(module):
    return module.split(".")[:2][-1]


def test_no_import_circle_among_modules_or_packages():
    modules = imports()
    packages = nx.DiGraph((top(a), top(b)) for a, b in modules.edges if top(a) != top(b))
    for graph in (modules, packages):
        assert next(nx.simple_cycles(graph), None) is None


def test_inner_layers_know_nothing_of_outer_ones():
    graph = imports()
    for inner, outer in [
        ("engines", {"scoring", "warehouse"}),
        ("scoring", {"search", "enumeration", "warehouse"}),
        ("enumeration", {"warehouse"}),
        ("selectors", {"warehouse"}),
    ]:
        reached = {top(b) for a in graph if top(a) == inner for b in nx.descendants(graph, a)}
        assert not reached & outer, inner
