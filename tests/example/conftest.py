import shutil

import pytest

PARTS = ("skills", "agents", "cases", "fixtures-repos", "scripts", "harness.yaml", "CONVENTIONS.md")


@pytest.fixture
def example(kit, pytestconfig):
    """A copy of the example toolkit and the demo, with no snapshots."""
    for source in (pytestconfig.rootpath / name for name in PARTS):
        (shutil.copytree if source.is_dir() else shutil.copy)(source, kit.root / source.name)
    return kit
