"""docs/contracts.md against the code."""

import re
from pathlib import Path

from harness.shell.programs import ACTING_VERBS
from harness.spec.allowances import May
from harness.toolkit.classes import BUILT_IN
from harness.verify.contracts import all_contracts

SECTIONS = dict(
    re.findall(r"(?ms)^## (.+?)\n(.*?)(?=^## |\Z)", (Path(__file__).parents[2] / "docs/contracts.md").read_text())
)


def rows(section):
    cells = (line.split("|")[1:-1] for line in SECTIONS[section].splitlines() if line.startswith("| `"))
    return [[re.findall(r"`([^`]+)`", cell) for cell in row] for row in cells]


def test_it_lists_every_class_contract_allowance_and_program():
    assert {name for row in rows("Classes") for name in row[0]} == set(BUILT_IN)
    assert {row[0][0]: tuple(row[-1]) for row in rows("Contracts")} == {c.name: c.keys for c in all_contracts()}
    assert sorted(row[0][0] for row in rows("Allowances")) == sorted(May.__struct_fields__)
    assert SECTIONS["Programs"].split("\n\n")[1].replace("`", "").split() == list(ACTING_VERBS)
