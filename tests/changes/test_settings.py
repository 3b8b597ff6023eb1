import pytest
from support.history import commit

from harness.changes.comparison import compare

RULE = {"for": ["skill", "agent"], "must_mention": ["OK", "BLOCK"]}


def loosened_by(kit, **settings):
    commit(kit.root)
    kit.configure(**settings)
    return [item.message for item in compare(kit.root, "main").loosened]


def test_a_severity_is_compared_with_the_rules_own(kit):
    kit.skill("review")
    assert loosened_by(kit, rules={"unknown-key": "notice"}) == []
    assert loosened_by(kit, rules={"unknown-key": "warning"}) == []
    assert loosened_by(kit, rules={"unknown-key": "notice"}) == ["now sets the rule unknown-key of `check` to notice"]
    assert loosened_by(kit, rules={"dead-link": "warning"}) == ["now sets the rule dead-link of `check` to warning"]


@pytest.mark.parametrize(
    "change",
    [
        {"for": "skill"},
        {"when": {"spawns": True}},
        {"unless": {"name": "review"}},
        {"must_mention": "OK"},
        {"severity": "notice"},
    ],
)
def test_a_house_rule_that_asks_less_is_a_loosening_and_one_that_asks_more_is_not(kit, change):
    kit.skill("review")
    kit.configure(house_rules={"ours": RULE})
    (key,) = change
    assert loosened_by(kit, house_rules={"ours": RULE | change}) == [
        f"now asks less in the house rule ours, by its {key}"
    ]
    assert loosened_by(kit, house_rules={"ours": RULE}) == []


def test_a_case_that_reaches_a_new_host_is_a_loosening(kit):
    kit.skill("review")
    kit.cases("review", {"network": ["*.a.invalid", "!b.a.invalid"]})
    commit(kit.root)
    kit.cases("review", {"network": ["!b.a.invalid", "*.a.invalid"]})
    assert [item.message for item in compare(kit.root, "main").loosened] == ["may now reach b.a.invalid"]
