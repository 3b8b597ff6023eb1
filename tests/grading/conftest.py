import os

import pytest

from harness.cli import main


class Done:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err


@pytest.fixture
def harness(kit, capsys, monkeypatch):
    """The real command line in this process, so that the SDK is imported only once."""
    monkeypatch.chdir(kit.root)
    monkeypatch.setenv("HOME", str(kit.home))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return Done(ended.value.code, *capsys.readouterr())

    return run
