import io
from typing import NamedTuple

import pytest

from harness.cli import main


class Done(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def grown(kit):
    """A toolkit that has never seen the harness."""
    (kit.root / "harness.yaml").unlink()
    kit.skill("review-code", kind=None)
    kit.skill("write-notes", kind=None, frontmatter={"allowed-tools": "Read, Write"})
    return kit


@pytest.fixture
def cli(kit, capsys, monkeypatch):
    """The command line in this process, which is quicker than `kit.run`."""
    monkeypatch.chdir(kit.root)
    monkeypatch.setattr("sys.stdin", io.StringIO())

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(list(map(str, arguments)))
        return Done(ending.value.code, *capsys.readouterr())

    return run
