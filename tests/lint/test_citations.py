import pytest
from toolkit.builders import skill

from harness.errors import HarnessError
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.graph import Graph

POLICY = """# Policy

## 1. Reach

### 1.2 Forks

## Section 2: Steps

1. Look.
2. Report.

## §B2 — Tags

## Cleanup (§C7)

### K. Naming

## Backoff rules (for the network)

**§D4** Keep it short.

## 再試行

```
## 9. In a fence
```
"""


def says(body, **more):
    return {"POLICY.md": POLICY, "skills/a/SKILL.md": skill("a", body, "class: release"), **more}


FORMS = [
    "Follow `POLICY.md` §{}.",
    "Follow POLICY.md § {} closely.",
    "Follow `POLICY.md §{}`.",
    "Follow **POLICY.md**, §{}.",
    "Follow POLICY.md's §{}.",
    "Follow POLICY.md (§{}).",
    "Follow `POLICY.md`, especially §{}.",
    "Follow POLICY §{}.",
    "Follow ../../POLICY.md§{}.",
    "Follow [the policy](../../POLICY.md) §{}.",
    "Follow [policy §{}](../../POLICY.md).",
    "> Follow [the policy](../../POLICY.md)\n> §{}.",
    "Follow §{} of `POLICY.md`.",
    "Follow §{} in [the policy](../../POLICY.md).",
    "Follow POLICY.md §1, §2 and §{}.",
    "Follow POLICY.md §1 (reach) and §{}.",
    "Follow POLICY.md §1/§{}.",
    "Follow POLICY.md §1–{}.",
    "Follow POLICY.md §§ 1, {}.",
    "POLICY.md の §{} に従う。",
]


@pytest.mark.parametrize("form", FORMS)
def test_each_way_to_name_the_file(findings, form):
    assert findings(says(form.format("B2"))) == []
    (finding,) = findings(says(form.format("B3")))
    assert (finding.severity, finding.message) == ("error", "POLICY.md has no section `§B3`.")
    assert finding.help == "Did you mean `§B2`?"


@pytest.mark.parametrize(
    "section",
    [
        *("1", "1.2", "2", "2.2", "C7", "K", "D4", "1(a)", "Reach", "Cleanup, always", '"Backoff rules"', "再試行"),
        *("Backoff rules when a call fails", "backoff rules", "Backoff for details", "“Naming”", "2 Steps"),
    ],
)
def test_live_sections(found, section):
    assert found(says(f"Follow POLICY.md §{section}.")) == []


@pytest.mark.parametrize(
    "section",
    ["3", "12", "1.3", "2.3", "9", "C", "B22", "IV", '"Retry rules"', "Escalation for details", "Backoff plan"],
)
def test_dead_sections(found, section):
    assert found(says(f"Follow POLICY.md § {section}.")) == ["error dead-citation 6"]


@pytest.mark.parametrize(
    "body",
    [
        "Keep to §8.",
        "Read POLICY.md. Then keep to §8.",
        "Unlike POLICY.md, §8 of the contract binds us.",
        "Fill in `spec.md` §8.",
        "Read POLICY.md\n\n§8 is the spec's.",
        "Cite like this, e.g. POLICY.md §8.",
        "```\nPOLICY.md §8\n```",
        "POLICY.md § Backoff governs this.",
    ],
)
def test_what_cannot_be_told_is_counted(findings, body):
    assert [(finding.severity, finding.rule) for finding in findings(says(body))] == [("notice", "unassessed-citation")]


@pytest.mark.parametrize(
    "body",
    [
        "Apply 17 U.S.C. § 107, RFC 9110 §15.5, GDPR §6 and § 823 BGB.",
        "See [the spec §8](https://example.com/spec.md).",
        "See §8.\n\n## 8. Limits",
        "<!-- POLICY.md §8 -->",
        "The sign § marks a section.",
    ],
)
def test_what_needs_no_word(findings, body):
    assert [finding for finding in findings(says(body)) if finding.severity != "notice" or "sign" not in body] == []


def test_a_misspelt_file(found):
    assert found(says("Follow POLICIES.md §1."))[0] == "warning dead-citation 6"


def test_a_section_of_the_same_file(found):
    assert found(says("See §3 below.\n\n## 2. Limits")) == ["warning dead-citation 6"]


BY_PREFIX = {
    "harness.yaml": "citations: {B: POLICY.md, P: docs/pm.md, numbers: docs/base.md}",
    "docs/pm.md": "## §P2 Tickets",
    "docs/base.md": "## 5. Tone",
}


def test_citations_by_prefix(findings):
    dead = findings(says("Keep §B2, §P2 and §5, and 29 CFR §1910.\nKeep §B9, §P3 and §1.", **BY_PREFIX))
    assert [(finding.line, finding.message) for finding in dead] == [
        (7, "POLICY.md has no section `§B9`."),
        (7, "docs/base.md has no section `§1`."),
        (7, "docs/pm.md has no section `§P3`."),
    ]


@pytest.mark.parametrize(("entry", "cause"), [("A: LOST.md", "no file `LOST.md`"), ("A3: POLICY.md", "no prefix")])
def test_a_wrong_prefix_setting_is_refused(findings, entry, cause):
    with pytest.raises(HarnessError, match=f"harness.yaml:2: .*{cause}"):
        findings(says("Go.", **{"harness.yaml": f"citations:\n  {entry}"}))


@pytest.mark.parametrize(
    ("body", "cited"),
    [
        ("Keep §P2.", {"docs/pm.md"}),
        ("Keep POLICY §1.", {"POLICY.md"}),
        ("Keep pm.md §P2.", {"docs/pm.md"}),
        ("Keep ../lead/SKILL.md §1.", {"skills/lead/SKILL.md"}),
        ("Keep [this](../lead/SKILL.md#steps).", {"skills/lead/SKILL.md"}),
        ("Then run /lead, the `lead` skill ([lead](../lead/SKILL.md)).", set()),
    ],
)
def test_a_cited_file_is_an_input_and_a_mentioned_skill_is_not(sound, body, cited):
    toolkit = load_toolkit(sound(says(body, **BY_PREFIX)))
    assert Graph(toolkit).inputs(toolkit.skills[0]) == {"skills/a/SKILL.md", *cited}
