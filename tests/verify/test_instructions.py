"""Which instructions a text has, what guards each, and what `check`, `audit` and `diff` say of them."""

import json

import pytest
import yaml
from support.evidence import project_of, results, store
from support.history import commit
from support.timelines import ran, run_of

from harness import check_toolkit
from harness.changes.comparison import compare
from harness.evidence.events import Final
from harness.formats.changes import FORMATS
from harness.prose.finder import find_instructions
from harness.toolkit.classes import BUILT_IN
from harness.toolkit.tree import Document
from harness.verify.bans import is_enforced
from harness.verify.instructions import InstructionCoverage

SCAN = {"must": {"run": "scan"}, "before": {"run": "ship"}, "quote": "Scan before you ship."}
SHIPPED = run_of(ran("scan"), ran("ship"))


def found(text):
    return find_instructions(Document("SKILL.md", text))


def states(kit):
    project = project_of(kit)
    files = InstructionCoverage(project).of(project.toolkit.components)
    return {each.instruction.text: each.state for covered in files.values() for each in covered}


def write_cases(kit, key="look", **keys):
    kit.write({f"cases/{key}.yaml": yaml.safe_dump(keys)})


@pytest.mark.parametrize(
    ("text", "force"),
    [
        ("Run `git diff. Now` first, e.g. with --stat.", "orders"),
        ("If the tests fail, and you know why, fix them.", "orders"),
        ("**Scope**: touch only the named files", "orders"),
        ("Frobnicate the widgets.", "orders"),
        ("End with one line: `Verdict: ready`.", "orders"),
        ("Review mode: lean.", None),
        ("Create recording rules", "orders"),
        ("If the argument is missing, output usage and stop.", "orders"),
        ("Do **not** push.", "forbids"),
        ("It never runs git commit.", "forbids"),
        ("This review is read-only.", "forbids"),
        ("No files are written.", "forbids"),
        ("Nothing is committed.", "forbids"),
        ("Merged tasks are never re-executed.", "forbids"),
        ("Does not modify files.", "forbids"),
        ("The skill makes no changes.", "forbids"),
        ("This is a read-only skill.", "forbids"),
        ("No tests are needed.", None),
        ("The order does not change.", None),
        ("It matters if no files are written.", None),
        ("The report must name each file.", "requires"),
        ("Test suites", None),
        ("Review comments are public.", None),
        ("Does it build?", None),
        ("The log says what should happen.", None),
        ("Clear to you ≠ clear to others.", None),
        ("Complete guide to the setup of alerts.", None),
        ('"Delete the branch."', None),
        ("Each migration needs a way back.", "requires"),
        ("Each worker needs 2 GB.", None),
        ("One topic per commit", "requires"),
        ("One topic was left.", None),
        ("Only staged files are in scope.", "requires"),
        ("A release requires the owner's approval.", "requires"),
        ("A draft needs no approval.", None),
        ("A draft does not require approval.", None),
        ("The parser requires Python 3.", None),
        ("Per-file size, count, and age.", None),
        ("Per file, count the lines.", "orders"),
    ],
)
def test_a_sentence_is_an_instruction_or_not(text, force):
    assert [(each.text, each.force) for each in found(text)] == [(text, force)] * bool(force)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1. **Gather the facts**\n\n   Read the log.", ["Read the log."]),
        ("1. Stop.\n2. **Test everyday cases**\n\n   Read the log.", ["Stop.", "Read the log."]),
        ("**Step 2: Inspect the build:**\n- Read the log.", ["Read the log."]),
        ("**Run the linter:**\n```\nlint\n```\n## Next\nRead the log.", ["**Run the linter:**", "Read the log."]),
        ("1. **Run the linter**\n2. Read the log.", ["**Run the linter**", "Read the log."]),
        ("1. **Run the linter**\n\nRead the log.", ["**Run the linter**", "Read the log."]),
        ("**Run the linter**\n\nIt is quick.", ["**Run the linter**"]),
        ("**Ask the owner first**\n\nRead the log.", ["**Ask the owner first**", "Read the log."]),
        ("**Never push**\n\nRead the log.", ["**Never push**", "Read the log."]),
        ("## Must-haves\n- A licence file", ["A licence file"]),
        ("## Nice-to-haves\n- A licence file", []),
        ("Offer two choices:\n- keep the draft\n- delete it", ["Offer two choices:"]),
        ("Offer two choices:\n- Never pick one", ["Offer two choices:", "Never pick one"]),
        ("## Present options\n- Show the price", ["Show the price"]),
        ("1. Read the log\n2. `show()` → open chart", ["Read the log", "`show()` → open chart"]),
        ("- `a` → open chart\n- `b` → closed chart", []),
    ],
)
def test_titles_and_lists_are_read_by_what_surrounds_them(text, expected):
    assert [each.text for each in found(text)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Use:\n\n```\ntype: subject\n```\n\n- A scope is optional.", []),
        ("Look for:\n- Stale locks", ["Look for: Stale locks"]),
        ("**Don't:**\n- Skip the review\n- Never guess", ["Don't: Skip the review", "Never guess"]),
        ("## Avoid\n- Long names", ["Avoid: Long names"]),
        ("Avoid edits that:\n- Hide a bug", ["Avoid edits that:", "Avoid edits that: Hide a bug"]),
        ("Never guess. Then do these:\n- Read the log", ["Never guess.", "Then do these:", "Read the log"]),
        ("Allowed types: `feat` and `fix`.", ["Allowed types: `feat` and `fix`."]),
        ("- [ ] Is the output escaped?\n- Is it quick?", ["[ ] Is the output escaped?"]),
        ("**Read the log. Then wait for it.**", ["Read the log.", "Then wait for it."]),
        ("Read **all** of src/**/*.py and `a/**`.", ["Read **all** of src/**/*.py and `a/**`."]),
    ],
)
def test_an_instruction_is_shown_so_that_it_reads_alone(text, expected):
    assert [each.shown for each in found(text)] == expected


def test_a_waiver_shows_beside_a_promise_on_the_same_sentence(kit):
    kit.skill("look", body="Be calm; Scan before you ship.")
    write_cases(kit, promises=[SCAN], unguarded=[{"quote": "Be calm", "why": "Unobservable."}])
    assert "Part of it is waived: Unobservable." in kit.run("audit", "--instructions").stdout


def test_the_structure_of_a_text_counts():
    text = (
        "---\ndescription: Use it daily.\n---\n# Run the checks\n\nIt is fast — café. Read the\ndiff. Stop.\n\n"
        "```\nDelete the tree.\n```\n<!-- Push it. -->\n\nNever:\n- Skip the review\n\n"
        "| Case | Action |\n|---|---|\n| Open the file | Ask the user first |\n\n"
        "## Examples\n### One\nWrite the poem.\n\n## Last\n> Keep the\n> order.\n"
    )
    assert [(each.text, each.force) for each in found(text)] == [
        ("Read the diff.", "orders"),
        ("Stop.", "orders"),
        ("Skip the review", "forbids"),
        ("Ask the user first", "orders"),
        ("Keep the order.", "orders"),
    ]


@pytest.mark.parametrize(
    ("text", "enforcing"),
    [
        ("Never commit or push.", {"review", "fix"}),
        ("It never runs `git commit`.", {"review", "fix"}),
        ("Do not edit any file.", {"review"}),
        ("This skill is read-only.", {"review"}),
        ("Never commit, or reveal a secret.", set()),
        ("Never commit to a date.", set()),
        ("Do not push back.", set()),
        ("Do not write long sentences.", set()),
        ("Run the tests, and never commit.", set()),
        ("Do not spawn any agent.", set()),
    ],
)
def test_a_class_guards_only_what_it_wholly_forbids(text, enforcing):
    (instruction,) = found(text)
    assert {name for name in ("review", "fix", "release") if is_enforced(instruction, BUILT_IN[name])} == enforcing


def test_each_state_in_the_skill_its_agent_and_a_cited_file(kit):
    kit.skill("look", body="Scan before you ship. Spawn `owl`. The rules are in RULES.md. A red scan ends it all.")
    kit.agent("owl", "Never commit.")
    kit.write({"RULES.md": "Halt on a signal.\n", "skills/look/unused.md": "Dance a jig.\n"})
    ending = {"never": {"run": "ship"}, "after": {"run": "alarm"}, "quote": "A red scan ends it all."}
    write_cases(kit, promises=[SCAN, ending], unguarded=[{"quote": "Halt on a signal.", "why": "Unobservable."}])
    store(kit, "look", SHIPPED)
    assert states(kit) == {
        "Scan before you ship.": "guarded",
        "Spawn `owl`.": "unguarded",
        "A red scan ends it all.": "untested",
        "Never commit.": "by-class",
        "Halt on a signal.": "waived",
    }
    report = json.loads(kit.run("audit", "--instructions", "--format", "json").stdout)
    assert (report["summary"]["total"], report["summary"]["coverage"]) == (5, 0.5)
    first = report["instructions"][0]
    assert (first["file"], first["promises"][0]["tested"]["case"]) == ("skills/look/SKILL.md", "look/default")
    assert "Scan before" in (kit.root / first["file"]).read_text().split("\n")[first["line"] - 1]
    assert "2 of 4 instructions guarded (50%), and 1 waived" in kit.run("audit", "--instructions").stdout


@pytest.mark.parametrize(
    ("words", "is_named"),
    [
        ("This is tidy-up.", False),
        ("<!-- Based on the tidy-up agent. -->", False),
        ("Spawn `tidy-up`.", True),
        ("The tidy-up agent does the rest.", True),
    ],
)
def test_a_skills_own_name_is_no_mention_of_an_agent_of_that_name(kit, words, is_named):
    kit.skill("tidy-up", body=f"Be calm.\n\n{words}")
    kit.agent("tidy-up", "Be calm.")
    write_cases(kit, "tidy-up", unguarded=[{"quote": "Be calm.", "why": "Unobservable."}])
    project = project_of(kit)
    (skill,), (agent,), coverage = project.toolkit.skills, project.toolkit.agents, InstructionCoverage(project)
    assert ("tidy-up" in project.graph.named_agents(skill)) == (agent.document in coverage.of([skill])) == is_named
    assert bool(coverage.of([agent])[agent.document][0].waiver) == is_named
    assert agent.path in project.graph.inputs(skill)


def test_only_a_fresh_run_that_proves_something_guards(kit):
    kit.skill("look", body="Keep it quiet.", promises=[{"never": {"run": "shout"}, "quote": "Keep it quiet."}])
    assert states(kit) == {"Keep it quiet.": "untested"}
    kit.configure(accept_scripted=False)
    for run, source, state in (
        (run_of(used_tools=False), "model", "untested"),
        (SHIPPED, "script", "untested"),
        (SHIPPED, "model", "guarded"),
    ):
        store(kit, "look", run, source=source)
        assert states(kit) == {"Keep it quiet.": state}
    kit.write({"skills/look/new.txt": ""})
    assert states(kit) == {"Keep it quiet.": "untested"}


def test_a_short_quote_guards_one_instruction_and_a_shared_agent_needs_every_class(kit):
    kit.skill("look", body="Never shout. Never sing. Spawn `owl`.", promises=[{**SCAN, "quote": "Never"}])
    kit.skill("ship", kind="release", body="Spawn `owl`.")
    kit.agent("owl", "Do not commit.")
    assert [text for text, state in states(kit).items() if state != "unguarded"] == ["Never shout."]


def test_check_fails_when_the_words_are_gone(kit):
    def dead():
        return [(each.path, each.line) for each in check_toolkit(kit.root).findings if each.rule == "dead-quote"]

    kit.configure(classes={"review": {"promises": [{"never": {"push": True}, "quote": "Stay here."}]}})
    cases = "unguarded:\n- {quote: Be kind., why: Taste.}\ncases:\n- answer:\n    find: a\n    quote: Say yes.\n"
    for body, count in (("Stay\nhere. Be *kind*. Say `yes`.", 0), ("Stay there. Be rude. Say no.", 3)):
        kit.skill("look", body=body)
        kit.write({"cases/look.yaml": cases})
        assert len(dead()) == count
    assert {("cases/look.yaml", 2), ("cases/look.yaml", 6)} < set(dead())
    store(kit, "look", run_of(Final(text="a")))
    assert (results(kit)["look"].verdict, results(kit)["look"].next.split()[1]) == ("inconclusive", "check")


def test_diff_lists_instructions_that_came_went_or_lost_their_guard(kit):
    kit.skill("look", body="Scan before you ship. Read the log. Wait for the build. Keep it short. Never commit.")
    write_cases(kit, promises=[SCAN])
    commit(kit.root)
    body = "Keep **it**\nshort. Scan before you ship. Wait for the builds. Never commit. Never push. Sing a song."
    kit.skill("look", body=body)
    write_cases(kit, promises=[{key: SCAN[key] for key in ("must", "before")}])
    changes = compare(kit.root, "HEAD")
    assert [each.text for each in changes.unguarded] == ["Wait for the builds.", "Sing a song."]
    assert [each.message for each in changes.loosened] == [
        'no longer guards "Scan before you ship."',
        'no longer says "Read the log."',
        'now says "Wait for the builds." in place of "Wait for the build."',
    ]
    assert "New instructions without a guard" in FORMATS["text"](changes)


def test_diff_leads_with_a_changed_answer_but_not_with_noise(kit):
    def record(*answers):
        store(kit, "look", *(run_of(Final(text=f"Verdict: {answer}")) for answer in answers))
        return compare(kit.root, "HEAD") if (kit.root / ".git").exists() else None

    kit.skill("look", answer={"find": r"Verdict: (\w+)"})
    record("BLOCK")
    commit(kit.root)
    assert record("**Block** it is").cases == ()
    text = FORMATS["markdown"](record("PASS"))
    assert text.split("### ")[1].startswith("Changed answers\n\n- **still pass** `look now answers PASS (was BLOCK)`")
    record("PASS", "BLOCK", "BLOCK")
    commit(kit.root)
    assert record("PASS", "PASS", "BLOCK").cases == ()


def test_dropping_or_changing_the_right_answer_is_a_loosening(kit):
    kit.skill("look", answer={"find": "(.+)", "is": "BLOCK"})
    commit(kit.root)
    for keys in ({"answer": {"find": "(.+)"}}, {"answer": {"find": "(.+)", "is": "PASS"}}, {"trials": 2}):
        kit.skill("look", **keys)
        (loosening,) = compare(kit.root, "HEAD").loosened
        assert loosening.message.endswith("to answer `BLOCK`")


def test_a_sentence_that_only_a_quote_marked_is_not_said_to_be_gone(kit):
    kit.skill("look", body="A red scan ends it. Signals matter.")
    write_cases(kit, promises=[{**SCAN, "quote": "A red scan ends it."}], unguarded=[{"quote": "Signals", "why": "No"}])
    commit(kit.root)
    write_cases(kit, promises=[{key: SCAN[key] for key in ("must", "before")}])
    assert [each.message for each in compare(kit.root, "HEAD").loosened] == ['no longer guards "A red scan ends it."']
