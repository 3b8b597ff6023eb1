"""A finding in prose is as grave as the evidence that the author meant this toolkit."""

import pytest
from toolkit.builders import agent, skill

from harness import check_toolkit
from harness.formats.findings import text as render

RULES = "# Rules\n\n## 1. Scope\n\n## 2. Tone\n\n## 3. Calls\n\nThe retry policy is to try twice.\n"
GONE_SCRIPT = "Run `${CLAUDE_SKILL_DIR}/scripts/gone.sh`."


def says(body, notes=""):
    return {
        "skills/a/SKILL.md": skill("a", f"{body}\n\nRead references/notes.md.", "class: release"),
        "skills/a/references/notes.md": notes,
        "skills/a/references/checklist.md": "",
        "RULES.md": RULES,
    }


@pytest.mark.parametrize(
    ("text", "rule", "in_skill", "in_supporting_file"),
    [
        ("Read [it](steps/gone.md).", "dead-link", "error", "warning"),
        ("Read [it](references/checklst.md).", "dead-link", "error", "error"),
        ("Read [it](../course-outline.md).", "dead-link", "warning", "notice"),
        ("Keep to [it](/RULES.md#limits).", "dead-anchor", "error", "warning"),
        (GONE_SCRIPT, "dead-path", "error", "warning"),
        ("Keep to RULES.md §7.", "dead-citation", "error", "warning"),
        ("Keep to RULES.md § Backoff limits.", "dead-citation", "error", "warning"),
        ("Keep to RULES.md § Retry policy.", "dead-citation", "notice", "notice"),
        ("Launch the `night-owl` agent.", "unknown-agent", "warning", "notice"),
        ("Launch the `style-judg` agent.", "unknown-agent", "warning", "warning"),
        ("Then run `/night-watch`.", "unknown-skill", "warning", "notice"),
        ("Use the `night-watch` skill.", "unknown-skill", "notice", "notice"),
    ],
)
def test_severity_follows_the_evidence(findings, text, rule, in_skill, in_supporting_file):
    assert [(f.rule, f.severity) for f in findings(says(text))] == [(rule, in_skill)]
    assert [(f.rule, f.severity) for f in findings(says("Go.", text))] == [(rule, in_supporting_file)]


def test_an_agent_may_only_describe_a_call(findings):
    files = {"agents/style-judge.md": agent("style-judge", keys="tools: Read") + "\nsubagent_type: night-owl\n"}
    assert [(f.rule, f.severity) for f in findings(files)] == [("unknown-agent", "warning")]


@pytest.mark.parametrize(("links", "reported"), [(3, 3), (4, 1)])
def test_a_habit_is_one_finding_that_keeps_each_suggestion(sound, links, reported):
    names = [*("one", "two", "three")[: links - 1], "checklst"]
    result = check_toolkit(sound(says("\n".join(f"Read [it](references/{name}.md)." for name in names))))
    assert (len(result.findings), len(result.by_cause)) == (links, reported)
    assert "Did you mean `references/checklist.md`?" in render(result)
