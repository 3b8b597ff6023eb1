import json
import os
from typing import NamedTuple

import pytest
from support.judge import judging

from harness.cli import main


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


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


@pytest.fixture
def judge(harness, model, monkeypatch):
    """Runs `harness judge` against the stand-in, and gives the exit code and the results by item."""
    for name, value in model.env.items():
        monkeypatch.setenv(name, value)
    model.answer = judging()

    def run(*arguments):
        done = harness("judge", "--yes", "--format", "json", *arguments)
        return done.code, {result["item"]: result for result in done.json["judgements"]}

    return run
