from pathlib import Path

from harness.masking.masker import Masker, spellings


def test_a_short_root_is_replaced_only_where_it_leads_to_a_program(monkeypatch):
    monkeypatch.setenv("PATH", "/app/.venv/bin:/usr/bin")
    masker = Masker(spellings(Path("/app"), "${ROOT}"), {})
    by_chance = "WORKDIR /app\nGET /app/login\nCOPY . /app/src"
    assert masker.text(by_chance) == masker.restored(by_chance) == by_chance
    assert masker.text("/app/.venv/bin/python") == "${ROOT}/.venv/bin/python"


def test_a_longer_root_is_replaced_as_a_whole_path_alone():
    masker = Masker(spellings(Path("/home/al"), "${HOME}"), {})
    others = "/home/alice /home/al.bak src/home/al ${PREFIX}/home/al **/home/al"
    assert masker.text(others) == others
    own = "In /home/al. See file:///home/al/x and '/home/al'"
    assert masker.text(own) == "In ${HOME}. See file://${HOME}/x and '${HOME}'"
    assert masker.restored(masker.text(own)) == own
