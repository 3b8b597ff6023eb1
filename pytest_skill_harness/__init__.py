"""What pytest loads in every project where skill-harness is installed.

It stands outside the package `harness`, and imports that only when asked to: many projects have a module of that name.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from syrupy.assertion import SnapshotAssertion

    from harness.api import Effects, Run
    from harness.pytest_plugin.collection import Evidence


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("skill-harness")
    group.addoption("--skill-harness", action="store_true", help="Add each case of the toolkit as a test.")
    parser.addini("harness_cases", "Add each case of the toolkit as a test, unless paths are given.", "bool", False)
    parser.addini("harness_root", "The toolkit's root, relative to pytest's rootdir.", default=".")


def pytest_configure(config: pytest.Config) -> None:
    is_whole_run = config.args_source != pytest.Config.ArgsSource.ARGS or any(
        _root(config).is_relative_to((config.invocation_params.dir / path).resolve()) for path in config.args
    )
    config.addinivalue_line("markers", "skill_harness: the verdict of a skill's case")
    if config.getoption("--skill-harness") or (config.getini("harness_cases") and is_whole_run):
        from harness.pytest_plugin.collection import CasesPlugin

        config.pluginmanager.register(CasesPlugin(_root(config)))


@pytest.fixture(scope="session")
def _harness_evidence(pytestconfig: pytest.Config) -> "Evidence":
    from harness.pytest_plugin.collection import Evidence

    return Evidence(_root(pytestconfig))


@pytest.fixture(scope="session")
def harness_effects(_harness_evidence: "Evidence") -> "Callable[..., Effects]":
    """`harness_effects(skill, case="default")` gives what a passing case's recorded trials did."""
    return _harness_evidence.effects


@pytest.fixture(scope="session")
def harness_runs(_harness_evidence: "Evidence") -> "Callable[..., tuple[Run, ...]]":
    """`harness_runs(skill, case="default")` gives each trial of a passing case, with its effects and tape."""
    return _harness_evidence.runs


@pytest.fixture
def harness_snapshot(snapshot: "SnapshotAssertion") -> "SnapshotAssertion":
    """syrupy's `snapshot`, which shows effects one to a line."""
    from harness.pytest_plugin.snapshots import EffectsExtension

    return snapshot.use_extension(EffectsExtension)


def _root(config: pytest.Config) -> Path:
    return (config.rootpath / str(config.getini("harness_root"))).resolve()
