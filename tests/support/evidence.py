"""Snapshots made from given facts, for tests of what is done with them. Tests of observing use real runs."""

import json
from datetime import UTC, datetime

import msgspec

from harness.evidence import events as ev
from harness.evidence.effects import Changes, FileChange
from harness.evidence.snapshot import Code, Outcome, Problem, Recording, Run, TapedTrial, Watch
from harness.evidence.store import decode, encode
from harness.toolkit.discovery import load_toolkit
from harness.verify.assess import assess
from harness.verify.project import Project

WATCHED = tuple(watch.value for watch in Watch if watch not in (Watch.OPENS, Watch.SIDES))


def run_with(
    *,
    problems=(),
    used_tools=True,
    ended_on_question=False,
    loaded=(),
    watched=WATCHED,
    tape=None,
    listed=False,
    unobserved=(),
    **effects,
):
    """Takes effects and the lists of a tape, and makes up the events that would give them."""
    tape = {"date": datetime.now(UTC).isoformat()} | (tape or {})
    lists = {key: tape.pop(key, ()) for key in ("calls", "replies", "questions")}
    lists |= {key: effects.pop(key, ()) for key in ("tool_writes", "spawns", "blocked")}
    lists["replies"] = [text for text in lists["replies"] if all(e.text != text for e in tape.get("events", ()))]
    tape["events"] = (*tape.get("events", ()), *events_for(**lists))
    outcome = Outcome(
        tuple(loaded),
        used_tools,
        ended_on_question,
        tuple(Problem(Code.OTHER, each) if isinstance(each, str) else each for each in problems),
        tuple(watch for watch in watched if watch not in unobserved),
        listed=listed,
    )
    return Run(outcome, Changes(**{kind: tuple(each) for kind, each in effects.items()}), TapedTrial(**tape))


def events_for(calls, replies, questions, tool_writes, spawns, blocked):
    def ending(outcome):
        return {"failed": outcome != "done", "blocked": outcome == "blocked"}

    for call in calls:
        yield ev.Called(name=call.tool, target=call.target, by=call.by, call=call.id, **ending(call.outcome))
        yield from [ev.Shown(text=call.result, call=call.id)] if call.result else ()
    yield from (ev.Called(name=w.tool, path=w.path, by=w.by, **ending(w.outcome)) for w in tool_writes)
    yield from (ev.Called(name=call.tool, target=call.target, by=call.by, **ending("blocked")) for call in blocked)
    yield from (ev.Spawned(name=s.agent, at=s.at, via=s.via, failed=not s.started, by=s.by) for s in spawns)
    for exchange in questions:
        yield ev.Asked(text=exchange.question)
        yield from [ev.Answered(text=exchange.question, reply=exchange.answer)] if exchange.answer else ()
    yield from (ev.Said(text=text) for text in replies)


CLEAN = run_with()
WROTE = run_with(files=(FileChange("REVIEW.md", "added", by="checker"),))
CRASHED = run_with(problems=["it crashed"])


def project_of(kit):
    return Project(load_toolkit(kit.root))


def recording_of(kit, key, *runs, case="default", source="model"):
    """The project, the case, and a fresh recording of it."""
    project = project_of(kit)
    (found,) = (c for c in project.book.cases(project.toolkit.select([key])) if c.spec.name == case)
    recording = Recording(found.component.key, case, source, ("a-model",), "1.0", {}, runs or (CLEAN,))
    return project, found, project.fingerprints.stamped(found, recording)


def store(kit, key, *runs, **options):
    project, _, recording = recording_of(kit, key, *runs, **options)
    project.store.write(recording)


def results(kit):
    return {case.id.removesuffix("/default"): case for case in assess(project_of(kit)).cases}


def holds(value, stored):
    """Whether nothing that was stored got lost in reading. A later release may add fields."""
    if isinstance(stored, dict):
        return all(key in value and holds(value[key], item) for key, item in stored.items())
    if isinstance(stored, list):
        return len(value) == len(stored) and all(map(holds, value, stored))
    return value == stored


def holds_all(recording, root):
    """Whether each fact in the old files of a recording is still there, also once it is stored in today's format."""
    snapshot, tape = (json.loads((root / f"snapshots/{recording.id}{e}.json").read_bytes()) for e in ("", ".tape"))
    assert decode(*encode(recording)) == recording
    for run, shown, taped in zip(recording.runs, snapshot["trials"], tape["trials"], strict=True):
        facts, causes = taped.pop("exact", shown), taped.pop("causes", {})
        codes = [problem.code for problem in run.outcome.coded_problems]
        outcome = msgspec.to_builtins(run.outcome) | {"problems": run.outcome.problems, "codes": codes}
        assert holds({"outcome": outcome, "effects": msgspec.to_builtins(run.effects)}, facts)
        assert holds({key: msgspec.to_builtins(getattr(run.tape, key)) for key in taped}, taped)
        for change in run.changes.files:
            assert change.call in {call for key, call in causes.items() if f" {change.path} " in key}
    return True
