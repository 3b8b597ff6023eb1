import pytest

from harness.grade.specs import parse_spec
from harness.toolkit.tree import Document

DIALECTS = {
    "assertions beat expectations": (
        "**Expected behavior:**\n1. Runs\n\n**Assertions:**\n- [ ] A\n- [x] B",
        ["A", "B"],
    ),
    "colon outside": ("**Input**: go\n**Expected behavior**:\n- A\n  - under A\n- B\n\n---", ["A - under A", "B"]),
    "parenthesis": ("**Assertions** (all):\n- [ ] A\n  wrapped\n\n**Case Verdict**: PASS / FAIL", ["A wrapped"]),
    "no colon": ("**Assertions**\n- [ ] A\n\n**Mind this**\n- B", ["A", "B"]),
    "one sentence": ("**Scenario:** It rains.\n**Expected:** It stays in.\n\n---", ["It stays in."]),
    "variants": (
        "**Assertions (lean):**\n- [ ] A\n\n**Assertions (full):**\n- [ ] B",
        ["Assertions (lean): A", "Assertions (full): B"],
    ),
    "fenced heading": ("**Fixture:**\n```\n## Case 9: no\n```\n**Assertions:**\n* 정리한다", ["정리한다"]),
    "fence in a list": ("**Assertions:**\n- A\n```\n- no\n```\n- B", ["A", "B"]),
}


@pytest.mark.parametrize(("text", "checks"), DIALECTS.values(), ids=DIALECTS)
def test_each_dialect(text, checks):
    spec = parse_spec(Document("a.md", f"### Case 1: One\n{text}\n\n## Coverage Notes\n- Not a check\n"))
    assert [case.checks for case in spec.cases] == [checks]


@pytest.mark.parametrize("title", ["### Edge: none", "### **Case 2**", "## Test 2", "### 케이스 2"])
def test_a_case_under_another_title_is_not_dropped(title):
    first = "### Case 1\n**Assertions:**\n- A\n#### When lean\n**Assertions:**\n- B\n"
    spec = parse_spec(Document("a.md", f"{first}{title}\n**Assertions:**\n- C\n"))
    assert [case.checks for case in spec.cases] == [["Assertions: A", "Assertions: B"], ["C"]]


def test_a_label_needs_no_colon_to_make_a_case():
    spec = parse_spec(Document("a.md", "### Case 1\n**Assertions:**\n- A\n### Edge\n**Expected behavior** \n- B\n"))
    assert [case.checks for case in spec.cases] == [["A"], ["B"]]


def test_a_case_below_the_static_assertions_is_not_also_one_of_them():
    case = "### Case 1\n**Fixture:**\n- a file\n**Assertions:**\n- B\n"
    spec = parse_spec(Document("a.md", f"## Static Assertions\n- A\n{case}### More\n- C\n## Protocol Compliance\n- D"))
    assert (spec.static, spec.cases[0].checks[0], spec.protocol) == (["A", "C"], "B", ["D"])
