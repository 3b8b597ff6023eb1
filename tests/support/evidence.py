"""Snapshots made from given facts, for tests of what is done with them. Tests of observing use real runs."""

from datetime import UTC, datetime

from msgspec.structs import replace

from harness.evidence.effects import Effects, FileChange
from harness.evidence.events import Said, Spawned
from harness.evidence.snapshot import Outcome, Recording, Run, TapedTrial, Watch, code_of
from harness.toolkit.discovery import load_toolkit
from harness.verify.assess import assess
from harness.verify.project import Project

WATCHED = tuple(watch.value for watch in Watch if watch != Watch.OPENS)


def run_with(
    *,
    problems=(),
    used_tools=True,
    ended_on_question=False,
    loaded=(),
    watched=WATCHED,
    tape=None,
    listed=False,
    **effects,
):
    taped = TapedTrial(**{"date": datetime.now(UTC).isoformat()} | (tape or {}))
    said = (Said(text=text) for text in taped.replies if all(event.text != text for event in taped.events))
    spawned = (Spawned(name=s.agent, via=s.via, failed=not s.started, by=s.by) for s in effects.get("spawns", ()))
    taped = replace(taped, events=(*taped.events, *said, *spawned))
    codes = tuple(map(code_of, problems))
    outcome = Outcome(
        tuple(loaded), used_tools, ended_on_question, tuple(map(str, problems)), tuple(watched), codes, listed=listed
    )
    return Run(outcome, Effects(**effects), taped)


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
