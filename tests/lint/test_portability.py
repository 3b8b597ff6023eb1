"""Faults that show on other people's machines, each beside the wordings that must stay silent."""

import shutil
import subprocess

import pytest
from lint.real_runtime import faults, write
from toolkit.builders import agent, skill

from harness import check_toolkit

SKILL, AGENT = "skills/s/SKILL.md", "agents/helper.md"
BASE = {SKILL: skill("s"), ".claude-plugin/plugin.json": {"name": "kit"}}
MANUAL = {"skills/ship/SKILL.md": skill("ship", keys="disable-model-invocation: true")}
SETS = "Find it:\n\n```sh\nBASE=$(git rev-parse HEAD)\n```\n\n"
CRLF_PYTHON = {"skills/s/scripts/a.py": "#!/usr/bin/env python3\r\npass\r\n"}
SOME = "allowed-tools: Bash(git status *)"


def says(body, keys=""):
    return {SKILL: skill("s", body, keys)}


def runs(script, lead="Run this:", keys="", before=""):
    return says(f"{before}{lead}\n\n```bash\n{script}\n```", keys)


def hooked(command, **keys):
    return {"hooks/hooks.json": {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command} | keys]}]}}}


def helper(body, keys="tools: Read"):
    return says("Spawn `kit:helper`.") | {AGENT: agent("helper", body, keys)}


BASH_ONLY = [
    "status=$(echo ok)",
    "path=/nowhere; ls",
    'A=B; echo "${A,,}"',
    "echo a > a.txt; mkdir -p d; echo a > d/a.py; grep -r a --include=*.py .",
    "mapfile lines < /dev/null",
    "shopt -s nullglob",
    "read -ra words <<< a",
    'a=b; b=c; echo "${!a}"',
    "find . -name *.nothing",
    "curl() { :; }; curl localhost/pulls?state=open",
    "pip() { :; }; pip install -U kit[all]",
]
ANY_SHELL = [
    "state=$(echo ok)",
    "[[ a == a ]]",
    "echo status=ok",
    "echo 'path=x [ a == b ]'",
    "bash -c 'shopt -s nullglob'",
    "curl() { :; }; curl 'localhost/pulls?state=open'; find . -name '*.md'",
    "cat <<EOF\nstatus=1\nEOF",
]
ONE_SYSTEM = ["sed -i s/a/b/ f", "sed -i '' s/a/b/ f", "D=$(date -d yesterday)", "stat -c %s f", "sed s/a/b/ -i f"]
ONE_SYSTEM += ["timeout 30 make", "make -j$(nproc)", "ls | xargs -d , rm", "du -h --max-depth=1", "pbcopy < f"]
ROWS = {
    "warning unportable-command": (
        [
            *map(runs, BASH_ONLY + ONE_SYSTEM),
            *(says("Then run `sed -i s/a/b/ f`."), says("Since: !`date -d yesterday`"), hooked("sed -i s/a/b/ f")),
            runs("sed -i s/a/b/ f", "1. Bump the version"),
        ],
        [
            *(runs(script) for script in (*ANY_SHELL, "sed -i.bak s/a/b/ f", "stat -c %s f || stat -f %z f")),
            *(runs("sed -i s/a/b/ f", lead) for lead in ("On Linux, run:", "Run this in the container:", "Example:")),
            runs("sed -i s/a/b/ f", "Tell the user to run:"),
            runs("sed -i s/a/b/ f", keys="compatibility: Linux"),
            *(says(it) for it in ("Never run `sed -i s/a/b/ f`.", "Run `sed -i s/a/b/ f` on Linux.")),
            *(runs(it) for it in ("grep -e 'sed -i' f", "nproc || sysctl -n hw.ncpu", "pytest --timeout 30")),
            hooked("status=ok"),
            runs("[ a == a ]"),  # plain zsh fails on it, but not as the runtime sets zsh up
        ],
    ),
    "warning lost-variable": (
        [runs('git diff "$BASE"', before=it) for it in (SETS, SETS.replace("$(", "`").replace(")", "`"))],
        [
            runs('git diff "${BASE:-main}"', before=SETS),
            runs("echo '$BASE'", before=SETS),
            runs('for BASE in a b; do git diff "$BASE"; done', before=SETS),
            runs('git diff "$BASE"', "Run this in the same shell:", before=SETS),
        ],
    ),
    "warning unapproved-step": (
        [runs("git status\nnpm test", keys=SOME), says("Run `npm test`.", SOME)],
        [
            *(runs(script, keys=SOME) for script in ("git status; ls", "git push", "git status || npm test")),
            *(runs("npm test", keys=keys) for keys in ("", "allowed-tools: Bash", f"{SOME}, Bash(npm:*)")),
            says("Run `npm test` if it is new.", SOME),
            says("Run `checks/list.md` and report on each item.", SOME),
            runs("npm test", "If it is new, run:", SOME),
        ],
    ),
    "warning authors-path": (
        [runs("cd /home/kim/kit"), says("Read `C:\\Users\\kim\\notes.txt`."), hooked("sh /Users/kim/a.sh")],
        [runs("cd /Users/you/kit"), runs("curl https://example.com/home/kim/a"), says("Never use `/Users/kim/a`.")],
    ),
    "warning crlf-script": (
        [
            says("Run `scripts/a.sh`.") | {"skills/s/scripts/a.sh": "ls\r\n"},
            *(it | CRLF_PYTHON for it in (says("Run `scripts/a.py`."), runs('"${CLAUDE_SKILL_DIR}/scripts/a.py"'))),
        ],
        [it | CRLF_PYTHON for it in (says("Run `python3 scripts/a.py`."), says("Read `scripts/a.py`."))],
    ),
    "warning hook-timeout": ([hooked("true", timeout=3000)], [hooked("true", timeout=it) for it in (600, 1800, 3600)]),
    "warning dropped-context": (
        [hooked("""echo '{"hookSpecificOutput": {"additionalContext": "x"}}'""")],
        [hooked("echo additionalContext")],
    ),
    "warning unavailable-tool": (
        [
            helper("Use the Write tool to save it."),
            helper("Call `mcp__jira__get_issue` for the text."),
            helper("Look it up with `WebSearch`.", "disallowedTools: WebSearch"),
            says("Ask with AskUserQuestion.", "context: fork"),
        ],
        [
            helper("Use the Write tool to save it.", "tools: Read\nmemory: project"),
            helper("Never use the Write tool."),
            *(helper("Call `mcp__jira__get`.", f"tools: {it}") for it in ("mcp__jira", "mcp__jira__*", "'*'")),
            helper("Use the Task tool to start it.", "tools: Agent"),
            says("Ask with AskUserQuestion."),
        ],
    ),
    "warning missing-skill-file": (
        [{"skills/half/notes.md": "x"}],
        [
            *({f"skills/{path}": "x"} for path in ("shared/a.md", "cursor/.cursorrules", "generic/AGENTS.md")),
            says("Read `../half/notes.md`.") | {"skills/half/notes.md": "x"},
        ],
    ),
    "warning unknown-agent": (
        [
            says("Then launch the chosen\nagents together:\n\n- `Explore` for facts\n- `lint-reviewer` for names"),
            says("Spawn these agents:\n\n- `diagram-qa` for colours"),
            says("Spawn:\n- **lint-reviewer**: names"),
        ],
        [
            says("Spawn agents with these settings:\n\n- `max-turns` of 3"),
            says("Then launch these\nservices together:\n\n- `log-collector` for logs"),
        ],
    ),
    "warning unclosed-fence": (
        [says("```sh\nls\n\nReport.")],
        [says("````md\n```sh\n````\n\nReport."), says("```md\n```sh\nls\n```\n```\n\nReport.")],
    ),
    "warning dead-import": (
        [says("Follow @style.md.")],
        [says("Read @package.json, @README.md and @src/a.ts."), says("Follow @style.md.") | {"skills/s/style.md": ""}],
    ),
    "warning dead-path": ([says("Follow @references/style.md.")], []),
    "error manual-only-skill": (
        [MANUAL | {"commands/go.md": skill("go", "Invoke the `kit:ship` skill.")}],
        [MANUAL | says(it) for it in ("Tell the user to invoke `/ship`.", "Never invoke the `ship` skill.")],
    ),
    "warning manual-only-skill": ([MANUAL | says("Use the `ship` skill.")], []),
    "warning rewritten-argument": (
        [says("The script takes the file as `$1`."), says("It is $1/user.")],
        [says("Review the file `$1`, and pass $2 to the script.")],
    ),
    "warning dead-link": (
        [says("Read [it](references/a.md).") | MANUAL | {"skills/s/references/a.md": "See [it](../ship/SKILL.md)."}],
        [says("Read [it](references/a.md).") | MANUAL | {"skills/s/references/a.md": "[It](../../ship/SKILL.md)."}],
    ),
    "error dead-link": ([says("Read [it](references/a.md). Keep to `references/a.md`.")], []),
    "warning dead-anchor": (
        [says("See [§ Limits](a.md#limits).") | {"skills/s/a.md": "## Scope"}],
        [
            says("See [§ RL](a.md).") | {"skills/s/a.md": "## Rate limits"},
            says("See [it](a.md#end).") | {"skills/s/a.md": "```md\n```sh\nls\n```\n```\n\n## End\n"},
        ],
    ),
    "error name-mismatch": (
        [{"kit-two/skills/t/SKILL.md": skill("x")}, {"kit-codex/skills/t/SKILL.md": skill("x")}],
        [{SKILL: skill("acme-s")}, *({f"{it}/SKILL.md": skill("x")} for it in ("kit-codex/skills/s", "skills/claude"))],
    ),
}


@pytest.mark.parametrize(
    ("expected", "files"),
    [
        pytest.param(expected, files, id=f"{fault}-{bool(expected)}-{number}")
        for fault, (faulty, sound) in ROWS.items()
        for expected, rows in (({fault}, faulty), (set(), sound))
        for number, files in enumerate(rows)
    ],
)
def test_a_fault_is_told_from_its_sound_twins(tmp_path, expected, files):
    assert faults(write(tmp_path, BASE | files)) == expected


@pytest.mark.parametrize("script", ["ls | grep -oP a", "find . -printf %p"])
def test_what_the_runtimes_own_programs_can_do_is_a_notice(tmp_path, script):
    findings = check_toolkit(write(tmp_path, runs(script))).findings
    assert [found.severity for found in findings if found.rule == "unportable-command"] == ["notice"]


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
@pytest.mark.parametrize("script", BASH_ONLY + ANY_SHELL)
def test_zsh_agrees(tmp_path, script):
    def works(*shell):
        return subprocess.run([*shell, "-c", script], cwd=tmp_path, capture_output=True).returncode == 0

    assert (works("bash"), works("zsh", "-f")) == (True, script in ANY_SHELL)


@pytest.mark.parametrize(
    ("index", "words"),
    [
        ("It has 1 skill, `/s`, and 2 agents: `leak-finder` and `bug-finder`.", []),
        ("See `/s`.\n\n```\nleak-finder\n  bug-finder\n```\n", []),
        ("See `/s`. It uses leak-finder and bug-finder.", []),
        ("It has 3 agents: `leak-finder` and `bug-finder`. See `/s`.", ["counts 3 agents"]),
        ("See `/s` and `bug-finder`. The leak-finder is gone.", ["`leak-finder` isn't in"]),
        ("`leak-finder`, `bug-finder`\n\n| Skill | Agents |\n|---|---|\n| `/s` | `owl-eye` |\n", ["lists `owl-eye`"]),
        ("| Skill | With | Mode |\n|--|--|--|\n| `/s` | leak-finder, bug-finder, owl-eye | `fast` |\n", ["`owl-eye`"]),
    ],
)
def test_an_index_is_held_to_its_counts_columns_and_entries(tmp_path, index, words):
    files = {f"agents/{name}.md": agent(name) for name in ("leak-finder", "bug-finder")}
    config = "house_rules: {index: {for: [skill, agent], listed_in: README.md}}"
    findings = check_toolkit(write(tmp_path, BASE | files | {"README.md": index, "harness.yaml": config})).findings
    messages = [found.message for found in findings if found.rule == "house-index"]
    assert len(messages) == len(words)
    assert all(word in message for word, message in zip(words, messages, strict=True))
