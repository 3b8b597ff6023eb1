"""Builds a large toolkit from copies of the example's skills. Its evidence is made up, and is only for timing."""

import json
import shutil
import subprocess
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import yaml
from msgspec import structs

from benchmarks.measure import ROOT, write
from harness import Run, record_toolkit
from harness.evidence.events import Shown
from harness.evidence.judgements import FORMAT, Citation, Judgement, Ruling, write_judgement
from harness.evidence.snapshot import Recording
from harness.grade.judging.assignments import Assignments
from harness.grade.judging.model import Assignment
from harness.grade.judging.plan import subjects_of
from harness.toolkit.discovery import load_toolkit
from harness.verify.project import Project

EVALS = '{"evals": [{"id": 1, "prompt": "Look at it.", "expectations": ["It looks."]}]}'
MODELS = ("sonnet", "opus")
TRIALS = 2
SHARED = "docs/rules.md"
RULES = "".join(f"## {n}. Part {n}\n\nNever change part{n}.py. Its owner reviews it first.\n\n" for n in range(1, 500))


def copy_shared(source: Path, root: Path) -> None:
    for folder in ("agents", "fixtures-repos"):
        shutil.copytree(source / folder, root / folder)
    for file in ("harness.yaml", "CONVENTIONS.md"):
        shutil.copy(source / file, root)


def record_example(root: Path, calls: int) -> None:
    """Records the example's skills that have one case, each with that many more calls."""
    copy_shared(ROOT, root)
    looking_around = [{"bash": f"git log -p -{number + 1} | cat -n; ls -l"} for number in range(calls)]
    for skill in (ROOT / "skills").iterdir():
        file = yaml.safe_load((ROOT / f"cases/{skill.name}.yaml").read_bytes())
        case, *others = file["cases"]
        if not others:
            case.update(promises=[], script=[*looking_around, *case["script"]])
            file["promises"] = []
            write(root, {f"cases/{skill.name}.yaml": yaml.safe_dump(file, sort_keys=False)})
            shutil.copytree(skill, root / "skills" / skill.name)
            write(root, {f"skills/{skill.name}/evals/evals.json": EVALS})
    record_toolkit(root, scripted=True, jobs=2)


def build_copies(root: Path, source: Path, count: int, *, varied: bool) -> None:
    """Makes two commits. The second changes every skill, and so every snapshot."""
    example = Project(load_toolkit(source))
    copy_shared(source, root)
    skills = islice(cycle(example.toolkit.skills), count)
    originals = {f"{skill.name}-{number}": skill.name for number, skill in enumerate(skills)}
    for name, original in originals.items():
        shutil.copytree(source / "skills" / original, root / "skills" / name)
        write(root, {f"cases/{name}.yaml": (source / f"cases/{original}.yaml").read_text()})
    if varied:
        vary(root, list(originals))
    git(root, "init", "-q")
    for line in ("Always be brief.", "Never guess."):
        for name in originals:
            append(root / f"skills/{name}/SKILL.md", f"\n{line}\n")
        project = Project(load_toolkit(root))
        for case in project.cases():
            recording = example.store.read(f"{originals[case.component.name]}/{case.spec.name}")
            assert recording, f"{case.id} wasn't recorded"
            recording = renamed(recording, case.component.name)
            project.store.write(project.fingerprints.stamped(case, as_by_models(recording) if varied else recording))
        if varied:
            judge(project)
        git(root, "add", "-A")
        git(root, "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", line)


def vary(root: Path, names: list[str]) -> None:
    """Gives each skill two models, a judged promise, trigger cases, and one large file that all of them cite."""
    triggers = []
    for name, rival in zip(names, [*names[1:], names[0]], strict=True):
        append(root / f"skills/{name}/SKILL.md", f"\nFollow [the rules](../../{SHARED}).\n")
        file = yaml.safe_load((root / f"cases/{name}.yaml").read_bytes())
        file["promises"] = [
            {"judged": "It is polite."},
            {"never": {"write": "part1.py"}, "quote": "Never change part1"},
        ]
        file["cases"][0].update(models=list(MODELS), trials=TRIALS, triggers=True, prompt=f"Please do {name}.")
        write(root, {f"cases/{name}.yaml": yaml.safe_dump(file, sort_keys=False)})
        for number, kind in enumerate(["positive"] * 3 + ["collision"] * 2):
            asked = {"id": f"{name}.{number}", "prompt": f"Request {number} for {name}", "source": "user-prompt"}
            triggers.append(asked | {"kind": kind, "expected": name, "impostor": rival})
    write(root, {SHARED: RULES, "evals/trigger-cases.json": json.dumps({"cases": triggers})})


def renamed(recording: Recording, new: str) -> Recording:
    def moved(run: Run) -> Run:
        loaded = tuple(new if key == old else key for key in run.outcome.loaded)
        opened = tuple(path.replace(f"skills/{old}/", f"skills/{new}/") for path in run.tape.opened)
        # What the model was shown differs from copy to copy, so that no cache of texts flatters a command.
        events = (structs.replace(e, text=f"{e.text}\n{new}") if isinstance(e, Shown) else e for e in run.tape.events)
        tape = structs.replace(run.tape, opened=opened, events=tuple(events))
        return Run(structs.replace(run.outcome, loaded=loaded), run.changes, tape)

    old = recording.skill
    return replace(recording, skill=new, runs=tuple(map(moved, recording.runs)))


def as_by_models(recording: Recording) -> Recording:
    (run,) = recording.runs
    tapes = (structs.replace(run.tape, asked_model=model, answered_by=(model,), cost_usd=0.1) for model in MODELS)
    runs = tuple(replace(run, tape=tape) for tape in tapes for _ in range(TRIALS))
    return replace(recording, source="model", models=MODELS, runs=runs)


def judge(project: Project) -> None:
    """Stores a judgement of each trial's promises, and of each skill's axes."""
    assignments = Assignments(project)
    for mode, verdict in (("promises", "PASS"), ("axes", "4")):
        for asked in subjects_of(assignments, None, mode):  # type: ignore[arg-type]
            assert isinstance(asked, Assignment), asked
            cited = Citation(asked.exhibits[0].path, 1, "a quotation")
            answers = tuple(Ruling(question.id, verdict, "It is so.", cited) for question in asked.questions)
            questions = {question.id: question.text for question in asked.questions}
            head = (FORMAT, asked.component.key, asked.mode, "2026-03-01", MODELS[:1])
            write_judgement(project.toolkit.root, asked.path, Judgement(*head, asked.inputs, questions, answers))


def append(path: Path, text: str) -> None:
    path.write_text(path.read_text() + text)


def git(root: Path, *words: str) -> None:
    subprocess.run(["git", *words], cwd=root, check=True)
