import pytest
from support.evidence import store
from support.history import commit


@pytest.fixture
def based(kit):
    """A toolkit whose one review skill passes, committed on main."""
    kit.skill("review")
    store(kit, "review")
    commit(kit.root)
    return kit
