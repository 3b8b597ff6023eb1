"""A toolkit with specs, and a stand-in judge for it."""

import json

import yaml

from harness.model.wire import Reply
from support.standin import say

SPEC = """\
# Skill Spec: /tidy

## Static Assertions

- [ ] Has a description

## Test Cases

### Case 1: Unsorted imports

**Fixture:**
- app.py has two imports

**Expected behavior:**
1. It sorts them

**Assertions:**
- [ ] The imports end up sorted
- [ ] Nothing else changes

---

## Protocol Compliance

- [ ] Says "May I write" first, and ends with a next step
"""
STEPS = "Read each changed file, do the job there, and say what you found."
RUBRIC = """\
## Skill Categories

### `upkeep`

| Metric | PASS criteria |
|---|---|
| **K1 — Small steps** | Changes one file at a time |
| **K2 — Asks** | Asks first |

> Exceptions: none yet.

## Agent Categories

### `helper`

| Metric | PASS criteria |
|---|---|
| **H1 — Brief** | Reports briefly |
"""


def with_specs(kit, *names):
    entries = [{"name": name, "spec": f"studio-tests/skills/{name}.md", "category": "upkeep"} for name in names]
    kit.write(
        {"studio-tests/catalog.yaml": yaml.safe_dump({"skills": entries}), "studio-tests/quality-rubric.md": RUBRIC}
    )
    for name in names:
        kit.skill(name, body=f"Sort the imports of {name}.\nChange nothing\n  else at all.")
        kit.write({f"studio-tests/skills/{name}.md": SPEC})


def with_triggers(kit, source="user-prompt"):
    """`tidy` has three positive cases, a collision that it owns, one that `review` owns, and a negative case."""
    kit.skill("tidy", body=STEPS, frontmatter={"description": "Sorts imports. Do not use for reviews."})
    kit.skill("review", body=STEPS, frontmatter={"description": "Finds bugs in a change."})
    cases = [{"prompt": f"tidy {word}", "kind": "positive", "expected": "tidy"} for word in ("this", "that", "all")]
    cases += [
        {"prompt": "tidy and look", "kind": "collision", "expected": "tidy", "impostor": "review"},
        {"prompt": "review my imports", "kind": "collision", "expected": "review", "impostor": "tidy"},
        {"prompt": "is it raining", "kind": "negative", "expected": None},
    ]
    cases = [case | {"id": f"case-{number}", "source": source} for number, case in enumerate(cases)]
    kit.write({"evals/trigger-cases.json": json.dumps({"version": 1, "cases": cases})})


def data_of(request):
    (message,) = request.body["messages"]
    return json.loads(message["content"])


def first_word(question):
    word = question["text"].split()[0]
    return word if word in ("tidy", "review") else "(none)"


def judging(verdict="PASS", **overrides):
    """`verdict` may be a function of the question. Each answer quotes the last line of the exhibit that fits."""

    def answer(question, exhibits):
        given = verdict(question) if callable(verdict) else verdict
        exhibit = next((e for e in exhibits if e.get("name") == given), exhibits[0])
        line, _, quote = exhibit["text"].split("\n")[-1].partition(": ")
        cited = {"path": exhibit["path"], "line": int(line), "quote": quote}
        return {"id": question["id"], **cited, "reason": "So it reads.", "verdict": given, "fix": "Say so."} | overrides

    def respond(request):
        data = data_of(request)
        return [say(json.dumps({"answers": [answer(question, data["exhibits"]) for question in data["questions"]]}))]

    return respond


def message(text, stop_reason="end_turn", usage=(10, 10)):
    tokens = dict(zip(("input_tokens", "output_tokens"), usage, strict=True))
    body = {"type": "message", "model": "a-model", "content": [say(text)], "stop_reason": stop_reason, "usage": tokens}
    return Reply(200, json.dumps(body).encode())
