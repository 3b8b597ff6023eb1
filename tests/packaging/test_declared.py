"""What the source imports, against what the project declares."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = [*ROOT.glob("harness/**/*.py"), *ROOT.glob("pytest_skill_harness/*.py")]
NODES = [node for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes()))]


def canonical(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    declared = {canonical(requirement) for group in groups for requirement in group}
    modules = [node.module for node in NODES if isinstance(node, ast.ImportFrom) and node.module]
    modules += [alias.name for node in NODES if isinstance(node, ast.Import) for alias in node.names]
    # The scripts that run inside the sandbox import each other by their bare names.
    own = {"harness", "pytest_skill_harness", *(path.stem for path in SOURCES if path.parent.name == "inside")}
    foreign = {module.partition(".")[0] for module in modules} - own - sys.stdlib_module_names
    owners = packages_distributions()
    assert [name for name in sorted(foreign) if not declared & set(map(canonical, owners.get(name, ())))] == []
