from pathlib import Path

import pytest
import yaml
from toolkit.builders import agent, skill

WORDINGS = yaml.safe_load(Path(__file__).with_name("wordings.yaml").read_text(encoding="utf-8"))
AGENTS = {
    "agents/checker.md": agent("checker", keys="tools: Read"),
    "agents/editor.md": agent("editor", keys="tools: Read, Edit"),
    "agents/unlimited.md": agent("unlimited"),
    "agents/manager.md": agent("manager", "Spawn `editor`.", "tools: Read, Task"),
    "agents/committer.md": agent("committer", "Run `git commit -am x`.", "tools: Bash"),
}


@pytest.fixture
def judged(findings):
    def judge(class_name, body="Look.", keys="", files=None, notices=False):
        demo = skill("demo", body, f"class: {class_name}\n{keys}".strip())
        return [
            f"{found.severity} {found.rule}"
            for found in findings(AGENTS | {"skills/demo/SKILL.md": demo} | (files or {}))
            if found.layer == 3 and "/lead/" not in found.path and (notices or found.severity != "notice")
        ]

    return judge


@pytest.mark.parametrize(
    ("class_name", "body", "expected"),
    [
        (name, body, expected)
        for name, kinds in WORDINGS.items()
        for expected, bodies in kinds.items()
        for body in bodies
    ],
)
def test_wordings(judged, class_name, body, expected):
    assert judged(class_name, body) == ([] if expected == "clean" else [expected])


@pytest.mark.parametrize(
    ("class_name", "tools", "expected"),
    [
        *(
            ("review", tools, ["error pre-approved-tool"])
            for tools in (
                *("Read Edit", "[Read, NotebookEdit]", "\n  - Write(docs/**)", "Bash(git commit:*)", "Bash(git push*)"),
                *("Bash(rm *)", "Bash(gh pr merge *)", "Bash(git stash)", "Bash(sed -i *)", "EnterWorktree"),
            )
        ),
        *(("review", tools, ["notice open-shell"]) for tools in ("Bash", "Bash(*)", "Bash(git:*)")),
        ("review", "Agent, Write(//tmp/**), Bash(git branch *), Bash(git stash list), Bash(gh pr view:*)", []),
        ("review", "Write\ndisallowed-tools: Write", []),
        ("advisory", "Task", ["error pre-approved-tool"]),
        ("authoring", "Write, Edit, Bash(mkdir *)", []),
        ("fix", "Bash(git add *), Bash(git commit *)", ["error pre-approved-tool"]),
        ("release", "Bash, Bash(git push *), Bash(npm publish)", []),
    ],
)
def test_pre_approvals(judged, class_name, tools, expected):
    assert judged(class_name, keys=f"allowed-tools: {tools}", notices=True) == expected


@pytest.mark.parametrize(
    ("class_name", "keys", "expected"),
    [
        ("advisory", "context: fork", ["error forbidden-spawn"]),
        ("advisory", "context: fork\nagent: checker", ["error forbidden-spawn"]),
        ("advisory", "agent: checker", []),
        ("review", "context: fork\nagent: checker", []),
        ("review", "context: fork", ["warning agent-can-write"]),
    ],
)
def test_forks(judged, class_name, keys, expected):
    assert judged(class_name, keys=keys) == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("tools: Read\nmemory: user", ["warning agent-can-write"]),
        ("disallowedTools: Write", ["warning agent-can-write"]),
        ("tools: '*'", ["warning agent-can-write"]),
        ("disallowedTools: Write, Edit", ["notice agent-can-write"]),
        ("tools: Read, Bash", ["notice agent-can-write"]),
        ("tools: Read, Write\ndisallowedTools: [Write]", []),
    ],
)
def test_effective_tools(judged, keys, expected):
    files = {"agents/checker.md": agent("checker", keys=keys)}
    assert judged("review", "Spawn `checker`.", files=files, notices=True) == expected


@pytest.mark.parametrize(
    ("class_name", "body", "case_file", "expected"),
    [
        ("review", "Write it to `reports/a.md`.", "may: {write: [reports/**]}", []),
        ("review", "Write it to `reports/<date>.md`.", "may: {write: [reports/**]}", []),
        ("review", "Write it to `src/a.md`.", "may: {write: [reports/**]}", ["warning forbidden-instruction"]),
        ("review", "Commit the changes.", "cases: [{may: {commit: true}}]", []),
        ("release", "Commit the changes.", "may: {commit: false}", []),
        ("fix", "Do at most 3 rounds.", "may: {rounds: {max: 3}}", []),
        ("advisory", "Spawn `checker`.", "may: {spawn: [checker]}", []),
        ("advisory", "Spawn `Explore`.", "may: {spawn: [checker]}", ["error forbidden-spawn"]),
        ("advisory", "Spawn `manager`.", "may: {spawn: [manager], write: true}", ["warning forbidden-spawn"]),
    ],
)
def test_a_case_file_loosens_and_never_tightens(judged, class_name, body, case_file, expected):
    assert judged(class_name, body, files={"cases/demo.yaml": case_file}) == expected


@pytest.mark.parametrize(
    ("body", "files", "holds"),
    [
        ("See §A3, on\ncommits.", {}, True),
        ("See references/a.md.", {"skills/demo/references/a.md": "§A3, on commits"}, True),
        ("See the rules.", {"skills/demo/references/a.md": "§A3, on commits"}, False),
        ("See the rules.", {"skills/demo/README.md": "§A3, on commits"}, False),
        ("See §A30, on commits.", {}, False),
        ("<!--\n§A3, on commits\n-->", {}, False),
    ],
)
def test_must_mention(judged, body, files, holds):
    config = {"harness.yaml": "classes: {notes: {must_mention: ['§A3', on commits]}}"}
    assert set(judged("notes", body, files=files | config)) == (set() if holds else {"error missing-mention"})


def test_a_finding_is_on_its_own_line_in_a_reference_file(findings):
    lead = skill("lead", "Spawn `style-judge`, and follow references/end.md.", "class: authoring")
    text = "\ufeff# 1. 手順\r\n\r\n```sh\r\ngit status\r\ngit push\r\n```\r\n"
    [found] = findings({"skills/lead/references/end.md": text, "skills/lead/SKILL.md": lead})
    assert (found.path, found.line, found.source) == ("skills/lead/references/end.md", 5, "git push")
    assert found.message == "This says to run `git push`, but a skill of the class `authoring` may not push."


@pytest.mark.parametrize(
    ("text", "is_order"),
    [
        ("Then run:\n\n```sh\ngit push\n```", True),
        ("## Step 3\n\n```sh\ngit push\n```", True),
        ("## Remotes\n\n```sh\ngit push\n```", False),
        ("| Token | If stolen |\n|---|---|\n| write | Push commits |", False),
        ("The attacker directs the agent to:\n- Commit the changes", False),
        ("The token was stolen and used to:\n- Commit the changes", False),
        ("Go on to:\n- Commit the changes", True),
        ("Update `SKILL.md` when the steps change.", False),
        ("Update `PLAN.md` when the steps change.", True),
    ],
)
def test_a_reference_file_has_samples_beside_its_orders(judged, text, is_order):
    found = judged("review", "See references/git.md.", files={"skills/demo/references/git.md": text}, notices=True)
    assert found == ["warning forbidden-instruction"] * is_order


@pytest.mark.parametrize(("depth", "expected"), [(3, ["warning agent-can-write 6"]), (4, [])])
def test_agents_are_followed_as_deep_as_the_runtime_nests_them(found, depth, expected):
    files = {
        f"agents/link-{n}.md": agent(f"link-{n}", f"Spawn `link-{n + 1}`.", "tools: Read, Agent")
        for n in range(1, depth)
    }
    files[f"agents/link-{depth}.md"] = agent(f"link-{depth}", keys="tools: Write")
    assert found(files | {"skills/a/SKILL.md": skill("a", "Spawn `link-1`.", "class: review")}) == expected
