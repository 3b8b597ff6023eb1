"""What a command does for each case mustn't grow with the toolkit. Work is counted, and never timed."""

import asyncio
import gc
import json
import math
import random
import sys
from collections import Counter

import pytest
from support.evidence import WATCHED, project_of, run_with
from support.history import commit

from harness.cli import main
from harness.evidence import store
from harness.evidence.events import Said
from harness.evidence.snapshot import Recording, TapedTrial
from harness.grade.judging import siblings
from harness.grade.judging.assignments import Assignments
from harness.prose.finder import find_instructions
from harness.record.recorder import Recorder
from harness.spec.yamlfile import read_yaml
from harness.verify.trial import assess_run

COMMANDS = ("assert", "diff --base HEAD~1", "review", "report -o page.html", "audit", "score", "gauntlet --dry-run")


def grow(kit, count):
    """Every skill has a trigger case and a quoting promise, and is changed by the last commit."""
    names = [f"skill-{number}" for number in range(count)]
    kit.write({"evals/trigger-cases.json": json.dumps({"cases": list(map(collision, names, names[1:]))})})
    for rule in ("Always be brief.", "Never guess."):
        for name in names:
            promises = [{"never": {"commit": True}, "quote": "Never commit"}]
            kit.skill(name, body=f"Never commit.\n{rule}\n", promises=promises, prompt="Help.", triggers=True)
        project = project_of(kit)
        for case in project.cases():
            key = case.component.key
            tape = {"events": (Said(text=f"{key} {rule}"),), "requests": ("digest",)}
            run = run_with(loaded=[key], watched=(*WATCHED, "opens"), tape=tape)
            recording = Recording(key, "default", "model", ("m",), "1", {}, (run,))
            project.store.write(project.fingerprints.stamped(case, recording))
        commit(kit.root)


def collision(expected, impostor):
    return {"id": expected, "prompt": f"Do {expected}", "kind": "collision", "expected": expected, "impostor": impostor}


def calls_in(work):
    """How often each of our functions was entered."""
    counts = Counter()

    def count(frame, event, _):
        if event == "call" and frame.f_globals.get("__name__", "").startswith("harness."):
            counts[frame.f_code] += 1

    store.decode.cache_clear()
    earlier = sys.getprofile()
    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(earlier)
    return counts


@pytest.fixture
def run(kit, monkeypatch):
    def run(line):
        with pytest.raises(SystemExit) as ending:
            main(line.split())
        assert ending.value.code != 2

    monkeypatch.chdir(kit.root)
    monkeypatch.setenv("HOME", str(kit.home))
    monkeypatch.setattr("builtins.input", lambda _: "quit")
    return run


def test_no_function_is_called_more_than_in_step_with_the_skills(kit, run):
    def every_axes_assignment():
        assignments = Assignments(project_of(kit))
        for skill in assignments.toolkit.skills:
            assignments.of(skill, "axes")

    counts = []
    for size in (10, 40):
        grow(kit, size)
        counts.append({line: calls_in(lambda line=line: run(line)) for line in COMMANDS})
        counts[-1]["axes"] = calls_in(every_axes_assignment)
    small, large = counts
    assert all(large[line].total() > 2 * small[line].total() for line in ("assert", "review", "axes"))
    for line, calls in large.items():
        assert [code.co_qualname for code, count in calls.items() if count > 8 * small[line][code] + 200] == [], line


@pytest.mark.parametrize(("line", "decodings"), [("diff --base HEAD~1", 2), ("review", 4)])
def test_each_side_of_a_case_is_judged_once(kit, run, line, decodings):
    grow(kit, 6)
    counts = calls_in(lambda: run(line))
    assert counts[assess_run.__code__] == 6 * 2
    assert 0 < counts[store.decode.__wrapped__.__code__] <= 6 * decodings + 2


@pytest.mark.parametrize(("line", "sides"), [("diff --base HEAD", 2), ("report -o page.html", 1)])
def test_a_case_file_is_parsed_once_a_side_and_a_text_is_searched_once(kit, run, line, sides):
    grow(kit, 6)
    for number in range(6):
        kit.cases(f"skill-{number}", {"prompt": f"Do {number}."})
    commit(kit.root)
    counts = calls_in(lambda: run(line))
    assert (counts[read_yaml.__code__] <= (6 + 3) * sides, counts[find_instructions.__code__]) == (True, 6)


def test_a_case_file_that_changes_is_read_again(kit):
    kit.skill("look", prompt="One.")
    project = project_of(kit)
    assert [case.spec.prompt for case in project.cases()] == ["One."]
    kit.cases("look", {"prompt": "Two."})
    assert [case.spec.prompt for case in project.cases()] == ["Two."]


@pytest.mark.parametrize("line", [*COMMANDS, "rerun", "record"])
def test_no_command_holds_every_tape(kit, run, monkeypatch, line):
    def held():
        return sum(isinstance(each, TapedTrial) and bool(each.events) for each in gc.get_objects())

    def read(self, case_id):
        if case_id == "skill-9/default":
            most.append(held())
        return real(self, case_id)

    async def replay(self, job, budget=None):
        await asyncio.sleep(0)
        return real(self.project.store, job.case.id)

    grow(kit, 10)
    if line in ("rerun", "record"):
        for number in range(10):
            kit.write({f"skills/skill-{number}/new.sh": ""})
        monkeypatch.setattr(Recorder, "__enter__", lambda self: setattr(self, "started", None) or self)
        monkeypatch.setattr(Recorder, "__exit__", lambda *_: None)
        monkeypatch.setattr(Recorder, "run", replay)
    gc.collect()
    most, real, before = [], store.Store.read, held()
    monkeypatch.setattr(store.Store, "read", read)
    run(line)
    assert max(most) - before <= 4


def test_a_review_with_no_answer_leaves_nothing(kit, run):
    grow(kit, 1)
    run("review")
    assert not (kit.root / ".harness").exists()


def test_the_index_of_siblings_finds_what_comparing_each_with_each_would(kit):
    chance = random.Random(1)
    words = [f"word{letter}x" for letter in "abcdefghijklmnopqrst"]
    for number in range(60):
        chosen = chance.choices(words, range(1, 21), k=chance.randint(1, 6)) if number % 4 else words[:2]
        kit.skill(f"n{number}", frontmatter={"description": " ".join(chosen)})
    skills = project_of(kit).toolkit.skills
    index, said = siblings.Siblings(skills[1:]), {skill: siblings._words(skill) for skill in skills}
    for skill in skills:
        others = [other for other in skills[1:] if other is not skill]
        counts = Counter(word for other in others for word in said[other])
        shared = {o: sum(math.log(len(others) / counts[w]) ** 2 for w in sorted(said[o] & said[skill])) for o in others}
        assert index.nearest(skill) == sorted(others, key=lambda o: (-shared[o] / math.sqrt(len(said[o])), o.key))[:5]
