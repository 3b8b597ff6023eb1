"""Each example of docs/rules.md is put in a toolkit: the rule reports `Before`, and not `After`."""

import re
from textwrap import dedent

import pytest
from lint.real_runtime import write
from support.manual import ROOT
from toolkit.builders import Link, skill

from harness import check_toolkit

SKILL, AGENT, MANIFEST = "skills/tidy/SKILL.md", "agents/auditor.md", ".claude-plugin/plugin.json"
AROUND = {
    SKILL: skill("tidy"),
    "CONVENTIONS.md": "".join(f"## {number}. Rule\n" for number in range(1, 7)),
    "skills/tidy/references/checklist.md": "",
    "skills/tidy/scripts/scan.py": "",
    "hooks/guard.sh": "true",
}
PLUGIN = {MANIFEST: {"name": "kit"}}
PORTABLE = {"harness.yaml": "profile: portable"}


def examples():
    """Each rule's blocks of code, with the first word of the paragraph above each."""
    for section in (ROOT / "docs/rules.md").read_text(encoding="utf-8").split("\n### ")[1:]:
        found = re.findall(r"(?m)^(\w+).*\n(?:\S.*\n)*\n((?:\n?    .*\n)+)", section + "\n")
        if found:
            yield section.partition("\n")[0], [(lead, dedent(block)) for lead, block in found]


def body(around=None, keys="", end=""):
    return lambda text: {SKILL: skill("tidy", text + end, keys)} | (around or {})


def keys(path=SKILL, around=None, text_below="Look.", **usual):
    usual = {"name": re.findall(r"([\w-]+)(?:/SKILL)?\.md", path)[0], "description": "Looks."} | usual

    def build(text):
        kept = (f"{key}: {value}\n" for key, value in usual.items() if not re.search(rf"(?m)^{key}:", text))
        return {path: f"---\n{''.join(kept)}{text}---\n{text_below}\n"} | (around or {})

    return build


def file(path, frame="TEXT", around=PLUGIN):
    return lambda text: around | {path: frame.replace("TEXT", text.replace("[…]", '[{"hooks": []}]'))}


def paths(content, around=None):
    def build(text):
        named = (line.partition(" -> ") for line in text.splitlines())
        return (around or {}) | {path: Link(target) if target else content for path, _, target in named}

    return build


def hook(frame):
    return file("hooks/hooks.json", '{"hooks": {"PreToolUse": [' + frame + "]}}")


def guard(text):
    return COMMAND(r'"command": "sh \"${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh\""') | {"hooks/guard.sh": text}


def shell_line(text):
    """Its `After` is a key, which is added to the skill of `Before`."""
    is_key = text.startswith("allowed-tools")
    return body(keys=text.strip() * is_key)(dict(EXAMPLES["unapproved-shell-line"])["Before"])


def step(text):
    allowed = text.strip() if text.startswith("allowed-tools") else "allowed-tools: Bash(git status *)"
    return body(keys=allowed)(dict(EXAMPLES["unapproved-step"])["Before"])


def agent(name):
    return {f"agents/{name}.md": skill(name)}


def of_class(name, around=None):
    return body(around, f"class: {name}")


EXAMPLES = dict(examples())
COMMAND = hook('{"hooks": [{"type": "command", TEXT}]}')
SETTINGS = ".claude/settings.json"
NOTES = {".mcp.json": {"mcpServers": {"notes": {"command": "notes"}}}}
PLACES = {
    **dict.fromkeys(("broken-frontmatter", "cut-value", "invalid-value", "invalid-yaml", "misspelt-key"), keys()),
    **dict.fromkeys(("uninvocable-skill", "unknown-class", "unknown-key"), keys()),
    **dict.fromkeys(("allowed-tools-on-agent", "invalid-agent-name", "misspelt-tool", "unknown-tool"), keys(AGENT)),
    **dict.fromkeys(("dead-citation", "dead-link", "dead-path", "rewritten-argument", "unassessed-citation"), body()),
    **dict.fromkeys(("open-shell", "pre-approved-tool"), keys(**{"class": "review"})),
    **dict.fromkeys(("cap-too-high", "uncapped-loop"), of_class("fix")),
    **dict.fromkeys(("dead-script", "unexecutable-script", "unquoted-root"), COMMAND),
    **dict.fromkeys(("empty-refusal", "unset-hook-input"), guard),
    **dict.fromkeys(("invalid-hook", "unknown-hook-event"), file("hooks/hooks.json")),
    **dict.fromkeys(("broken-manifest", "invalid-manifest"), file(MANIFEST, around=agent("auditor"))),
    **dict.fromkeys(("authors-path", "lost-variable", "unclosed-fence", "unportable-command"), body()),
    "agent-name-mismatch": keys(AGENT),
    "dead-import": body({"skills/tidy/style.md": ""}),
    "dropped-context": guard,
    "hook-timeout": hook('{"hooks": [{"type": "command", "command": "true", TEXT}]}'),
    "manual-only-skill": body({"skills/deploy/SKILL.md": skill("deploy", keys="disable-model-invocation: true")}),
    "unapproved-step": step,
    "unavailable-tool": lambda text: {AGENT: skill("auditor", text, "tools: Read")},
    "agent-can-write": keys(AGENT, of_class("review")("Spawn `auditor`.")),
    "agent-tool-rule": keys(AGENT),
    "bad-suppression": body(end="Spawn `owl`."),
    "broken-settings": file(SETTINGS),
    "dead-anchor": body(end="\n## Limits (hard)"),
    "dead-manifest-path": file(MANIFEST, around={"extras/spelling/SKILL.md": skill("spelling")}),
    "dead-preload": keys(AGENT, {"skills/house-style/SKILL.md": skill("house-style")}),
    "dead-quote": file("cases/tidy.yaml", around=body()("Never commit.")),
    "duplicate-name": keys("agents/leak-finder.md", agent("bug-finder")),
    "forbidden-instruction": of_class("authoring"),
    "forbidden-shell-line": of_class("review"),
    "forbidden-spawn": of_class("advisory", agent("checker")),
    "grouped-skill": paths(skill("lint")),
    "hidden-name": paths(skill("review")),
    "idle-matcher": hook("TEXT"),
    "idle-permission": file(SETTINGS, '{"permissions": {TEXT}}'),
    "ignored-setting": keys(around=agent("auditor")),
    "invalid-mcp-server": file(".mcp.json"),
    "mcp-tool-name": keys(AGENT, PLUGIN | NOTES),
    "misnamed-skill-file": paths(skill("tidy"), {SKILL: None, "skills/look/SKILL.md": skill("look")}),
    "misplaced-file": paths('{"hooks": {}}', PLUGIN),
    "missing-class": keys(around={"skills/look/SKILL.md": skill("look", keys="class: review")}),
    "missing-metadata": file(AGENT, around={}),
    "missing-prefix": keys(around={MANIFEST: {"name": "acme"}} | agent("auditor")),
    "name-mismatch": keys("skills/review/SKILL.md"),
    "orphan-agent": body(agent("leak-finder")),
    "unapproved-shell-line": shell_line,
    "unknown-agent": body(agent("secrets-reviewer")),
    "unknown-skill": body({"skills/update-changelog/SKILL.md": skill("update-changelog")}),
    "unportable-key": keys(around=PORTABLE),
    "unportable-metadata": keys("skills/pdf-tools/SKILL.md", PORTABLE),
    "unreadable-file": paths(skill("tidy")),
}


def setting(around):
    return lambda text: around | {"harness.yaml": text}


# These show a setting, which makes the rule report a toolkit or pass it.
TURNS_ON = {
    "dead-citation": setting(body({"CONVENTIONS-authoring.md": ""})("Keep to §7.")),
    "house-frontmatter": setting({}),
    "house-index": setting({"README.md": "Nothing yet."}),
    "house-text": setting(body(agent("owl"))("Spawn `owl`.")),
    "missing-mention": setting(of_class("gate")("Look.")),
}
TURNS_OFF = {
    "no-classes": keys(),
    "nothing-found": setting({SKILL: None, "hooks/guard.sh": None, "examples/skills/a/SKILL.md": skill("a")}),
}


def is_reported(rule, root, files):
    root = write(root, {path: content for path, content in (AROUND | files).items() if content is not None})
    return rule in {finding.rule for finding in check_toolkit(root).findings}


@pytest.mark.parametrize("rule", EXAMPLES)
def test_the_rule_tells_its_examples_apart(rule, tmp_path):
    for lead, text in EXAMPLES[rule]:
        if lead in ("Before", "After"):
            assert is_reported(rule, tmp_path / lead, PLACES[rule](text)) is (lead == "Before"), text
        else:
            place = (TURNS_ON | TURNS_OFF)[rule]
            assert is_reported(rule, tmp_path / "with", place(text)) is (rule in TURNS_ON), text
            assert is_reported(rule, tmp_path / "without", place("")) is (rule in TURNS_OFF), text


def test_no_example_is_passed_over():
    page = (ROOT / "docs/rules.md").read_text(encoding="utf-8")
    assert sum(map(len, EXAMPLES.values())) == len(re.findall(r"(?m)^\S.*\n\n    \S", page))
