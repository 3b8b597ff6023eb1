"""What `init`, `new case` and `import` decide for the maintainer."""

import json

import pytest
from support.evidence import project_of, results, run_with, store

from harness.evidence.events import Final, Wrote
from harness.onboarding.likely_promises import likely_promises
from harness.spec.config import load_config


def suggested(kit, body):
    kit.agent("helper")
    kit.skill("ship", body=body)
    project = project_of(kit)
    return [stated for stated, _ in likely_promises(project, project.toolkit.skills[0])]


@pytest.mark.parametrize(
    ("body", "stated"),
    [
        ("Run `pytest` first.", {"must": {"run": "pytest"}}),
        ("Spawn the `helper` agent.", {"must": {"spawn": "helper"}}),
        ("Never run `git push`.", {"never": {"run": "git push"}}),
        ("Save the plan to `PLAN.md`.", {"must": {"write": "PLAN.md"}}),
        ("End with `Verdict: PASS`.", {"must": {"say": True, "has": r"Verdict\W*:"}}),
        ("Write nothing until the user approves.", {"must": {"agreed": True}, "before": {"write": True}}),
    ],
)
def test_an_instruction_suggests_a_promise_that_quotes_it(kit, body, stated):
    assert suggested(kit, body) == [stated | {"quote": body}]


@pytest.mark.parametrize(
    "body",
    [
        "This project uses `pytest`, and `helper` wrote it.",
        "Look for a config of `eslint`.",
        "Tell the user to run `npm test`.",
        "Run the tests, e.g. `pytest`.",
        "Run `pytest` or `jest`.",
        "Run the project's linter (`eslint`, `ruff`).",
        "Run `npm test` / `cargo test`.",
        "If it is Python, run `pytest`.",
        "If it is Python:\n\n- Read it.\n- Run `pytest`.",
        "Read what `helper` left.",
        "Never run `git push` without asking.",
        "It is not `git commit` that is slow.",
        "The tool saves its log to `out.log`.",
        "A ticket looks like this:\n\n```\nStatus: open\n```",
        "## Examples\n\nRun `pytest`.",
    ],
)
def test_a_mention_suggests_none(kit, body):
    assert suggested(kit, body) == []


def test_a_run_suggests_no_cache_and_no_name_that_it_made_up(kit):
    paths = (
        "__pycache__/",
        "notes/2026-03-01-110859-discounts.md",
        "adr/0007-cache.md",
        "runs/2026-03-01/log.txt",
        "v2.md",
    )
    kit.skill("ship", kind="authoring")
    store(kit, "ship", run_with(tape={"events": tuple(Wrote(name=path, call="1.1") for path in paths)}))
    project = project_of(kit)
    written = [stated["must"]["write"] for stated, _ in likely_promises(project, project.toolkit.skills[0])]
    assert written == ["notes/*.md", "adr/*.md", "runs/*/log.txt", "v2.md"]


@pytest.mark.parametrize("has_a_skill", [True, False])
def test_init_gives_commands_classes(kit, cli, has_a_skill):
    (kit.root / "harness.yaml").unlink()
    kit.write({"commands/ship.md": "Run `git push`.\n", "commands/review.md": "Look at the change.\n"})
    if has_a_skill:
        kit.skill("look")
    assert "2 commands assigned a class" in cli("init", "--yes", "--install-from", "skill-harness").out
    assert load_config(kit.root).assign == {"command.ship": "release", "command.review": "review"}


def test_imported_expectations_are_gates(kit, cli):
    kit.skill("look")
    evals = {"skill_name": "look", "evals": [{"id": 1, "prompt": "Look", "expectations": ["It is brief"]}]}
    kit.write({"skills/look/evals/evals.json": json.dumps(evals)})
    kit.configure(gate_judged=False)
    assert "they can fail no case" in cli("import", "--dry-run").out
    kit.configure()
    assert "pass only once" in cli("import").out
    store(kit, "look", run_with(tape={"events": (Final(text="Fine.", call="2.0"),)}), case="eval-1")
    (result,) = results(kit).values()
    assert (result.verdict, result.next.split()[1]) == ("inconclusive", "judge")
