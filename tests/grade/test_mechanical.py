"""Each mechanical rule: a flawless toolkit, one planted defect, and the axes that drop."""

import random

import pytest
from support.judge import STEPS
from support.kit import document

from harness.grade import items
from harness.grade.scoring.scorecard import score_toolkit
from harness.toolkit.discovery import load_toolkit

STYLE = {
    "name_prefix": "acme-",
    "description_prefix": "Acme:",
    "description_scripts": ["hangul", "japanese"],
    "opening": "**Say first:**",
    "tables": {"Excuses": 2},
    "readmes": ["README.md", "README.ko.md"],
}
DESCRIPTION = "Acme: tidies imports. 정리, せいり. Do not use for reviews (use acme-reviewer)."
TABLE = "## Excuses\n\n| Excuse | Answer |\n|---|---|\n| Late | No |\n| Small | No |\n"
BODY = f"**Say first:** tidying.\n\nRead [the order](references/order.md).\n\n{TABLE}\n## Steps\n\nSort them."
FOLDER = "skills/acme-tidy"


def skill(description=DESCRIPTION, body=BODY, name="acme-tidy"):
    return {f"{FOLDER}/SKILL.md": document({"name": name, "description": description}, body)}


def agent(body="End with `Status: DONE`.", **keys):
    keys = {"name": "acme-reviewer", "description": "Finds bugs.", "tools": "Read, Grep", "model": "sonnet"} | keys
    return {"agents/acme-reviewer.md": document({k: v for k, v in keys.items() if v is not None}, body)}


def padded(lines):
    return BODY + "\nMore." * (lines - BODY.count("\n") - 1)


@pytest.fixture
def flawless(kit):
    kit.configure(grade={"style": STYLE})
    readmes = {f"{FOLDER}/{name}": "About.\n" for name in STYLE["readmes"]}
    kit.write(skill() | agent() | readmes | {f"{FOLDER}/references/order.md": "A line.\n" * 30})
    return kit


def scorecard(kit):
    return score_toolkit(load_toolkit(kit.root), mode="mechanical")


def below_five(kit):
    axes = {name: axis for item in scorecard(kit).items for name, axis in item.axes.items()}
    low = {name: axis for name, axis in axes.items() if axis.score is not None and axis.score < 5}
    for axis in low.values():
        assert axis.evidence
        assert all(found.fix and (kit.root / found.path).is_file() for found in axis.evidence)
    return {name: axis.score for name, axis in low.items()}


DEFECTS = {
    "name unlike folder": (skill(name="acme-other"), {"S2": 4}),
    "description prefix": (skill(DESCRIPTION.replace("Acme: t", "T")), {"S2": 4}),
    "no exclusion": (skill(DESCRIPTION.replace("Do not use for", "Not")), {"S2": 4}),
    "no hangul": (skill(DESCRIPTION.replace("정리", "")), {"S2": 4}),
    "no japanese": (skill(DESCRIPTION.replace("せいり", "")), {"S2": 4}),
    "late opening": (skill(body="x" * 400 + BODY), {"S2": 4}),
    "short table": (skill(body=BODY.replace("| Small | No |\n", "")), {"S2": 4}),
    "table in a fence": (skill(body=BODY.replace(TABLE, f"```\n{TABLE}```\n")), {"S2": 4}),
    "forced load": (skill(body=BODY + " See @acme-other."), {"S2": 4}),
    "unused reference": ({f"{FOLDER}/references/spare.md": "A line.\n" * 30}, {"S2": 4}),
    "empty readme": ({f"{FOLDER}/README.ko.md": ""}, {"S2": 4, "S5": 0}),
    "501 lines": (skill(body=padded(501)), {"S2": 4, "S4": 3}),
    "701 lines": (skill(body=padded(701)), {"S2": 4, "S4": 2}),
    "long description": (skill(DESCRIPTION.ljust(900, "x")), {"S4": 4}),
    "steps in description": (skill(DESCRIPTION + " Step 1 sorts."), {"S4": 4}),
    "tiny reference": ({f"{FOLDER}/references/order.md": "A line.\n" * 29}, {"S4": 4}),
    "dead link": (skill(body=BODY + " [More](references/gone.md)"), {"S5": 3}),
    "dead pointer": (skill(DESCRIPTION.replace("acme-reviewer", "acme-gone")), {"S5": 4}),
    "every tool": (agent(tools="*"), {"A3": 1}),
    "inherits every tool": (agent(tools=None), {"A3": 1}),
    "reviewer that edits": (agent(tools=["Read", "Edit"]), {"A3": 3}),
    "reviewer denied too little": (agent(tools=None, disallowedTools="Write"), {"A3": 3}),
    "no status": (agent("Return a list."), {"A4": 2}),
    "no report": (agent("Look around."), {"A4": 1}),
    "inherited model": (agent(model="inherit"), {"A5": 4}),
    "too strong": (agent(model="claude-opus-4-6"), {"A5": 3}),
    "too weak": (agent(model="haiku"), {"A5": 2}),
    "no model": (agent(model=None), {"A5": 0}),
}
HARMLESS = {
    "nothing": {},
    "500 lines": skill(body=padded(500)),
    "an address": skill(body=BODY + " Write to me@acme-corp.example."),
    "the bare prefix": skill(body=BODY + " Never write `@acme-` before a name."),
    "a link in a fence": skill(body=BODY + "\n\n```\n[More](references/gone.md)\n```"),
    "BOM and CRLF": {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in (skill() | agent()).items()},
    "a reviewer that also writes": agent(description="Reviews, and may write fixes.", tools="Edit"),
}


@pytest.mark.parametrize(("files", "dropped"), DEFECTS.values(), ids=DEFECTS)
def test_a_defect_drops_its_axis_and_no_other(flawless, files, dropped):
    flawless.write(files)
    assert below_five(flawless) == dropped


@pytest.mark.parametrize("files", HARMLESS.values(), ids=HARMLESS)
def test_what_is_harmless_drops_nothing(flawless, files):
    flawless.write(files)
    assert below_five(flawless) == {}


def test_the_name_prefix_is_a_rule(flawless):
    flawless.configure(grade={"style": STYLE | {"name_prefix": "zeta-"}})
    assert below_five(flawless) == {"S2": 4}


def test_rounding_never_hides_a_broken_rule(flawless):
    flawless.configure(grade={"style": STYLE | {"tables": {"Excuses": 2, "Risks": 1}}})
    assert below_five(flawless) == {"S2": 4}


def test_house_style_is_no_default(kit):
    kit.skill("tidy", body=STEPS, frontmatter={"description": "Tidies. Good to use day-to-day."})
    assert below_five(kit) == {}
    kit.skill("tidy", body=STEPS, frontmatter={"description": "Tidies. Do not use for reviews (use code-review)."})
    assert below_five(kit) == {"S5": 4}


GENERAL = {
    "house rules": (skill("Tidies at Step 1.") | agent("Return a list.", model=None) | {f"{FOLDER}/README.md": ""}, {}),
    "a tiny reference": ({f"{FOLDER}/references/order.md": "A line.\n"}, {}),
    "any tier": (agent(model="opus[1m]"), {}),
    "hollow": (skill(body="Say OK.") | {f"{FOLDER}/references/order.md": "A line.\n"}, {"S2": 1, "S4": 2, "S5": 2}),
    "short, but it hands over": (skill(body="Follow references/order.md."), {}),
    "dead links": (skill(body=BODY + " [One](one.md), [two](scripts/two.sh)."), {"S5": 3}),
    "no description": (skill(""), {"S2": 4}),
    "long lines": (skill(body=BODY + " More." * 4000), {"S4": 4}),
    "long description": (skill(DESCRIPTION.ljust(1025, "x")), {"S4": 4}),
    "no report": (agent("Look around."), {"A4": 1}),
    "another invalid value": (agent(effort="hihg"), {}),
    "name unlike folder": (skill(name="acme-other"), {"S2": 4}),
    "misspelt model": (agent(model="sonet"), {"A5": 2}),
}


@pytest.mark.parametrize(("files", "dropped"), GENERAL.values(), ids=GENERAL)
def test_the_general_rules(flawless, files, dropped):
    flawless.configure(grade={"preset": "general", "style": STYLE})
    flawless.write(files)
    assert below_five(flawless) == dropped


def test_a_file_that_does_not_load_gets_no_zero(flawless):
    flawless.write({f"{FOLDER}/SKILL.md": "---\nname: acme-tidy\n"})
    card = scorecard(flawless)
    assert {axis.mark for axis in card.items[0].axes.values()} == {"?"}
    assert "doesn't load" in card.backlog[0].evidence.problem


@pytest.mark.parametrize(
    ("ending", "collides"), [("", True), ("one.", False), ("one-more.", True), ("x. Use one.", True)]
)
def test_only_an_exclusion_by_name_clears_a_collision(kit, ending, collides):
    shared = "Use when the user wants their pending changes reviewed for bugs. Do not use for "
    kit.skill("one", body=STEPS, frontmatter={"description": shared + "prose."})
    kit.skill("two", body=STEPS, frontmatter={"description": shared + ending})
    assert ("collides with two" in scorecard(kit).backlog[0].evidence.problem) == collides


def test_the_index_finds_a_collision_wherever_comparing_every_pair_does(kit):
    dice = random.Random(1)
    phrases = [f"when {word} users ask" for word in ("red", "old", "new", "big", "shy", "few", "odd", "sad")]
    for number in range(40):
        words = [dice.choice([*phrases, "".join(dice.choices("abc", k=9))]) for _ in range(dice.randint(1, 14))]
        kit.skill(f"s{number}", frontmatter={"description": " ".join(words)})
    toolkit = load_toolkit(kit.root)
    collisions, triples = items.Collisions(toolkit), {s: items._word_triples(s) for s in toolkit.skills}
    alike = [sum(items.jaccard(triples[s], triples[o]) >= 0.18 for o in triples if o is not s) for s in triples]
    assert [len(collisions.open_with(s)) for s in triples] == [min(count, 3) for count in alike]
    assert min(alike) < 3 < max(alike)


def test_the_prose_lint_warns_and_spares_what_is_concrete_or_quoted(flawless):
    spared = ["Be careful with `rm`.", "> Be thorough.", "| best practices |", "```", "write clean code", "```"]
    flawless.write(
        skill(body="\n".join([BODY, "", "1. Follow best practices.", "A test is recommended.", "", *spared]))
    )
    lines = (flawless.root / FOLDER / "SKILL.md").read_text().split("\n")
    warned = [lines[warning.line - 1] for warning in scorecard(flawless).warnings]
    assert warned == ["1. Follow best practices.", "A test is recommended."]
    assert below_five(flawless) == {}
