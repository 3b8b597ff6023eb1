import pytest
from toolkit.builders import write_files

from harness.toolkit.discovery import load_toolkit


@pytest.fixture
def load(tmp_path):
    """Write files, and load them as a toolkit."""
    return lambda files: load_toolkit(write_files(tmp_path / "my kit", files))
