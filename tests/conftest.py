import gc
import os
import re

import pytest
from hypothesis import HealthCheck, settings
from support.kit import NO_CLOUD_LOOKUPS, Kit
from support.standin import StandIn

from harness.errors import HarnessError
from harness.record.sandboxes.choice import require_bubblewrap

# Before anything runs, so that no test and no child of one can reach a real model or the caller's repository.
for name in list(os.environ):
    if re.match(r"ANTHROPIC_|CLAUDE|GIT_|GITHUB_|FORCE_COLOR|AWS_|GOOGLE_|GCLOUD_|CLOUD_ML_|VERTEX_|AZURE_", name):
        del os.environ[name]
os.environ |= NO_CLOUD_LOOKUPS
# No folder can be there, so nothing that a test starts finds the transcripts of whoever runs it.
os.environ["CLAUDE_CONFIG_DIR"] = os.path.join(os.devnull, "claude")

# Collection makes many objects that last, and searching them for cycles is wasted.
gc.set_threshold(100_000)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail each test that would be skipped.")


def pytest_configure(config):
    config.addinivalue_line("markers", "sandbox: runs Claude Code inside bubblewrap")
    config.addinivalue_line("markers", "container: needs Podman, so it runs only under scripts/with_podman.sh")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, as some tests wait for a timeout."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_modifyitems(items):
    # The slow files go first, so that no worker is left with one at the end.
    slow = {item.path for item in items if item.get_closest_marker("sandbox")}
    items.sort(key=lambda item: item.path not in slow)
    if "SKILL_HARNESS_TEST_BASE" not in os.environ:
        items[:] = [item for item in items if not item.get_closest_marker("container")]
    try:
        require_bubblewrap()
    except HarnessError as error:
        for item in items:
            if item.get_closest_marker("sandbox"):
                item.add_marker(pytest.mark.skip(reason=str(error).partition(".")[0]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped under --no-skips: {report.longrepr}"
    return report


@pytest.fixture
def kit(tmp_path):
    return Kit(tmp_path)


@pytest.fixture
def model():
    with StandIn() as stand_in:
        yield stand_in
