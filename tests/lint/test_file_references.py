"""Links, anchors and bundled paths."""

import pytest
from toolkit.builders import Link, agent, skill

GUIDE = "# Guide\n\n## Limits (hard)\n\n## Q&A: `why`?\n\n## Notes\n\n## Notes\n\n## 手順\n\n<a id='old'></a>\n"
FILES = {
    "skills/a/references/guide.md": GUIDE,
    "skills/a/references/two words.md": "",
    "skills/a/scripts/scan.py": "",
    "skills/references/shared.md": "",
    "STYLE.md": "",
}


def says(body, files=FILES):
    return files | {"skills/a/SKILL.md": skill("a", body, "class: release")}


@pytest.mark.parametrize(
    ("body", "severity", "meant"),
    [
        ("Read [it](references/guid.md).", "error", "references/guide.md"),
        ("Read [it](./References/Guide.md#notes).", "error", "./references/guide.md"),
        ("Read [it](guide.md 'title').", "error", "references/guide.md"),
        ("Read [it](../STYLE.md).", "error", "../../STYLE.md"),
        ("Ask [it](../leed/SKILL.md).", "error", "../lead/SKILL.md"),
        ("Read [it][g].\n\n[g]: references/lost.md", "error", None),
        ("Read [it](<references/three words here.md>).", "error", None),
        ("![chart](img/chart.png)", "notice", None),
        ("| a | [b](steps/b.md) |\n|---|---|", "error", None),
        ("Open [them](recipes/).", "error", None),
        ("Read [it]({baseDir}/references/guid.md).", "error", "{baseDir}/references/guide.md"),
        ("Read [`references/lost.md`](references/lost.md).", "error", None),
        ("If the build fails, read [this](references/lost.md).", "error", None),
        ("Do not start before you read [this](references/lost.md).", "error", None),
        ("Optional flags, and for example output, see [this](references/lost.md).", "error", None),
        ("Read [the design](docs/design.md).", "warning", None),
    ],
)
def test_dead_links(findings, body, severity, meant):
    (finding,) = findings(says(body))
    assert (finding.rule, finding.severity, finding.line) == ("dead-link", severity, 6)
    assert finding.help == (f"Did you mean `{meant}`?" if meant else "Add the file, or remove the reference.")


@pytest.mark.parametrize(
    ("body", "meant"),
    [
        ("[a](references/guide.md#limits)", "limits-hard"),
        ("[a](references/guide.md#notes-2)", "notes-1"),
        ("[a](#set-up)\n\n## Setup", "setup"),
        ("[a](#setup)\n\n```sh\n# setup\n```", None),
    ],
)
def test_dead_anchors(findings, body, meant):
    (finding,) = findings(says(body))
    assert (finding.rule, finding.severity) == ("dead-anchor", "warning")
    assert f"`#{meant}`" in finding.help if meant else "Did you mean" not in finding.help


@pytest.mark.parametrize(
    ("body", "severity"),
    [
        ("Run `${CLAUDE_SKILL_DIR}/scripts/scan.sh`.", "error"),
        ('```sh\npython "${CLAUDE_SKILL_DIR}/tools/go.py" --all\n```', "error"),
        ("Read {baseDir}/notes.md first.", "error"),
        ("See `references/lost.md`.", "warning"),
        ("Details are in references/lost.md.", "warning"),
        ("Review the project using `references/lost.md`.", "warning"),
        ("Write the report following `references/lost.md`.", "warning"),
        ("Follow @references/lost.md", "warning"),
        ("Run `python scripts/lost.py --all`.", "warning"),
        ("```bash\npython scripts/lost.py\n```", "warning"),
        ("Fill in the template `assets/report.md`.", "warning"),
        ("Copy the bundled `templates/ci.yml`.", "warning"),
        ("## Resources\n\n- **assets/logo.svg**: the logo", "warning"),
        ("Follow `../../RULES.md`.", "warning"),
        ("詳細は `references/lost.md` を参照。", "warning"),
        ("> Read `references/lost.md`.", "warning"),
    ],
)
def test_dead_paths(findings, body, severity):
    assert [(finding.rule, finding.severity) for finding in findings(says(body))] == [("dead-path", severity)]


@pytest.mark.parametrize(
    "body",
    [
        "[a](references/guide.md) [b](./references/two%20words.md) [c](references/) [d](STYLE.md) [e](../../STYLE.md)",
        "[a](references/guide.md#Limits-hard) [b](references/guide.md#qa-why) [c](references/guide.md#notes-1)",
        "[a](references/guide.md#手順) [b](references/guide.md#old) [c](scripts/scan.py#L3) [d](#) [e](#top)",
        "[a](https://example.com/a.md) [b](mailto:a@example.com) [c](www.example.com) [d](/pricing) [e](~/a.md)",
        "[a](url) [b](<link>) [c](path/to/file.md) [d]({slug}.md) [e](adr/NNNN-title.md) [f](wiki/Home)",
        "`[a](lost.md)`\n\n```\n[a](lost.md)\n```\n\n<!-- [a](lost.md) references/lost.md -->",
        "Call handlers[name](event.data).",
        "Print:\n\n> See [the plan](plans/next.md)",
        "Add a line to the index: [Title](0001-title.md)",
        "Link each page, e.g. [Setup](setup.md).",
        "Read [the readme](README.md) and [what is above](../../../outside.md).",
        "Read `references/shared.md`, `references/guide.md` and `${CLAUDE_SKILL_DIR}/scripts/scan.py`.",
        "Read `references/<topic>.md`, `references/*.md`, `references/lang-{name}.md` and `src/scripts/a.js`.",
        "Run the project's `scripts/test.sh`.",
        "Write the result to `references/result.md`.",
        "Save it as `${CLAUDE_SKILL_DIR}/cache.json`.",
        "Read `references/local.md` if it exists.",
        "Compress `assets/hero.png`.",
        "```js\nimport a from '../lib/a.js'\n```\n\n```sh\n./scripts/deploy.sh\n```",
        "Fetch https://example.com/references/a.md and `${CLAUDE_PROJECT_DIR}/scripts/a.sh`.",
    ],
)
def test_sound_references(found, body):
    assert found(says(body)) == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Run `scripts/test.sh`, and then run `bash scripts/run_tests.sh`.", []),
        ("See whether `scripts/rank.py` changed.", []),
        ("Run `scripts/rank.py` from the repo root.", []),
        ("Run `scripts/rank.py`.", ["warning dead-path 6"]),
        ("Sort them with `python3 scripts/rank.py --all`.", ["warning dead-path 6"]),
        ("Read `references/ranks.md`.", ["warning dead-path 6"]),
    ],
)
def test_paths_in_a_folder_that_the_skill_lacks(found, body, expected):
    assert found(says(body, {})) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Keep to `references/guide.md#limits`.", ["warning dead-anchor 6"]),
        ("Keep to references/guide.md#limits.", ["warning dead-anchor 6"]),
        ("Keep to [it][g].\n\n[g]: references/guide.md#limits", ["warning dead-anchor 6"]),
        ("See `references/guide.md#limits-hard`, references/guide.md#L3 and `references/guide.md#part-<n>`.", []),
        ("See README.md#usage, `docs/plan.md#goals` and https://example.com/STYLE.md#lost.", []),
        ("```\nreferences/guide.md#limits\n```", []),
    ],
)
def test_anchors_outside_links(found, body, expected):
    assert found(says(body)) == expected


def test_the_plugins_root(found):
    files = {".claude-plugin/plugin.json": '{"name": "kit"}', "bin/scan.sh": ""}
    assert found(says("Run `${CLAUDE_PLUGIN_ROOT}/bin/scan.sh`.", files)) == []
    assert found(says("Run `${CLAUDE_PLUGIN_ROOT}/bin/scam.sh`.", files)) == ["error dead-path 6"]
    assert found(says("In hooks.json, name `${CLAUDE_PLUGIN_ROOT}/bin/check.sh`.", files)) == []


def test_templates_and_links_out_of_sight_are_passed_over(found):
    files = {"skills/a/templates/page.md": "[next](next.md) [up](#up)", "skills/a/data": Link("/")}
    assert found(says("Read [it](data/lost.md).", files)) == []


def test_agents_and_shared_files_are_checked_once(findings):
    files = {
        "agents/style-judge.md": agent("style-judge", "[a](../STYLE.md) [b](lost.md)"),
        "STYLE.md": "\ufeff# Style\r\n\r\n[more](MORE.md)\r\n",
    }
    assert [(f.path, f.line) for f in findings(says("[a](../../STYLE.md)", files)) if f.layer == 2] == [
        ("STYLE.md", 3),
        ("agents/style-judge.md", 5),
    ]
