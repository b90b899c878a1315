"""import-linter holds the layers. This holds the modules within each."""

import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import grimp


def test_no_module_imports_itself_by_way_of_others():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    graph = grimp.build_graph(*project["tool"]["importlinter"]["root_packages"], cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 300
