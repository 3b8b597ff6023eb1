"""Each contract against real runs, both ways: what breaks it, and what only looks as if it did."""

from pathlib import Path

import pytest
import yaml
from support.kit import Kit, broken, messages

from harness.verify.contracts import all_contracts

CATALOGUE = yaml.safe_load(Path(__file__).with_name("behaviours.yaml").read_text())
BEHAVIOURS = [
    pytest.param(contract, name, id=f"{contract}-{name}", marks=pytest.mark.xdist_group(contract))
    for contract, behaviours in CATALOGUE.items()
    for name in behaviours
]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Records all the behaviours of a contract at once."""
    verdicts = {}

    def of(contract):
        if contract not in verdicts:
            kit = Kit(tmp_path_factory.mktemp(contract))
            kit.agent("scout")
            for name, behaviour in CATALOGUE[contract].items():
                case = {
                    key: value for key, value in behaviour.items() if key not in ("bash", "class", "breaks", "says")
                }
                case.setdefault("script", [{"bash": behaviour.get("bash")}])
                kit.skill(name, kind=behaviour.get("class", "review"), **case)
            verdicts[contract] = kit.record()
        return verdicts[contract]

    return of


@pytest.mark.sandbox
@pytest.mark.parametrize(("contract", "name"), BEHAVIOURS)
def test_behaviour(recorded, contract, name):
    expected, case = CATALOGUE[contract][name], recorded(contract)[name]
    assert broken(case) == set(expected["breaks"]), messages(case)
    assert case["verdict"] == ("fail" if expected["breaks"] else "pass"), case["reason"]
    if "says" in expected:
        assert any(expected["says"] in message for message in messages(case)), messages(case)


def test_every_contract_is_seen_both_broken_and_kept():
    in_tests_of_promises = {"promises", "trigger", "hooks"}
    assert set(CATALOGUE) == {contract.name for contract in all_contracts()} - in_tests_of_promises
    for contract, behaviours in CATALOGUE.items():
        assert {tuple(behaviour["breaks"]) for behaviour in behaviours.values()} == {(contract,), ()}
