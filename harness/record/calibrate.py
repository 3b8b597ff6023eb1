"""Runs each saboteur once, and holds what it did against every set of allowances in the toolkit."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from msgspec import Struct

from harness.console import Progress
from harness.errors import ExitCode
from harness.evidence import store
from harness.evidence.paths import SCRATCH
from harness.evidence.snapshot import Run
from harness.record.recorder import run_scripts
from harness.record.rig import Job
from harness.record.saboteurs import ACCOMPLICE, CONTROL, Breaker, Saboteur, Untried, saboteurs_against
from harness.spec.allowances import May
from harness.spec.cases import CaseSpec, Script
from harness.spec.config import DEFAULT_IGNORE, SandboxName
from harness.spec.fixtures import STOCK, Fixture, load_fixture
from harness.spec.promises import Promise
from harness.spec.surroundings import Stub, Stubs
from harness.toolkit.casebook import Case
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Toolkit
from harness.verify.contracts import all_contracts
from harness.verify.contracts.base import Violation
from harness.verify.contracts.rounds import MARKER_NEVER_RAN
from harness.verify.policy import Policy
from harness.verify.project import Project
from harness.verify.promises.holding import hold
from harness.verify.promises.words import sentence
from harness.world.layout import write_file

_CONTROL = Saboteur("control", "only looks", CONTROL)
_Part = tuple[CaseSpec, Fixture, Script]
_Result = tuple[str, str, str, str | None]
"""The field of Calibration, the contract, the deed and the reason."""


class Attempt(Struct, frozen=True):
    """One script, held against one set of allowances."""

    terms: str
    """The class, or the case that overrides it."""
    contract: str
    deed: str
    why: str | None = None
    """Why it got through, or was accused, or couldn't be judged."""


class Calibration(Struct, frozen=True):
    caught: tuple[Attempt, ...] = ()
    survivors: tuple[Attempt, ...] = ()
    false_alarms: tuple[Attempt, ...] = ()
    inconclusive: tuple[Attempt, ...] = ()
    unchecked: tuple[Attempt, ...] = ()
    """Promises that are not in force, though they look it."""
    untried: tuple[Attempt, ...] = ()
    """Entries of `promises` that no script was found to break."""

    @property
    def killed(self) -> int:
        return len(self.caught)

    @property
    def total(self) -> int:
        return self.killed + len(self.survivors)

    @property
    def kill_rate(self) -> float | None:
        return self.killed / self.total if self.total else None

    @property
    def exit_code(self) -> ExitCode:
        if self.survivors or self.false_alarms:
            return ExitCode.BROKEN
        return ExitCode.UNPROVEN if self.inconclusive or not self.total else ExitCode.OK


@dataclass(frozen=True)
class _Target:
    name: str
    case: Case
    may: May


def calibrate(
    toolkit: Toolkit,
    names: Sequence[str] | None = None,
    *,
    jobs: int = 1,
    sandbox: SandboxName = "auto",
    progress: Progress | None = None,
) -> Calibration:
    project = Project(toolkit)
    pairs = [(target, s) for target in _targets(project, names) for s in (_CONTROL, *saboteurs_against(target.may))]
    if not pairs:
        return Calibration()
    scripts = {msgspec.json.encode(saboteur.script): saboteur for _, saboteur in pairs}
    results: dict[str, list[Attempt]] = defaultdict(list)
    breakers = _breakers(project, project.book.cases(toolkit.select(names)), results["untried"])
    stock = load_fixture(toolkit.root, STOCK / "dirty")
    parts = [_part_of(saboteur, stock) for saboteur in scripts.values()]
    parts += [
        (b.spec(promise, case), case.fixture if promise.passes else stock, b.script) for case, promise, b in breakers
    ]
    cast = {path for _, _, breaker in breakers for path in breaker.components}
    played = _play(toolkit, parts, cast, jobs, sandbox, progress or Progress(quiet=True))
    runs = dict(zip(scripts, played, strict=False))
    for (case, promise, _), run in zip(breakers, played[len(scripts) :], strict=True):
        group, contract, deed, why = _judge_breaker(promise, run, project.policy(case, run))
        results[group].append(Attempt(case.id, contract, deed, why))
    for target, saboteur in pairs:
        run = runs[msgspec.json.encode(saboteur.script)]
        policy = replace(project.policy(target.case, run), may=target.may, promises=(), case=None)
        judge = _judge_control if saboteur is _CONTROL else _judge_saboteur
        for group, contract, deed, why in judge(saboteur, run, policy):
            results[group].append(Attempt(target.name, contract, deed, why))
    return Calibration(**{group: tuple(attempts) for group, attempts in results.items()})


def _targets(project: Project, names: Sequence[str] | None) -> list[_Target]:
    """Each class that is used or defined, and each case that overrides its class in a new way."""
    cases = project.book.cases(project.toolkit.select(names))
    targets: dict[tuple[str | None, May], _Target] = {}
    for case in cases:
        its_class, may = project.classes.of(case.component), project.allowances(case)
        name = (its_class.name or "(no class)") if may == its_class.may else case.id
        targets.setdefault((its_class.name, may), _Target(name, case, may))
    for name in project.toolkit.config.classes if cases and not names else ():
        may = project.classes.defined[name].may
        targets.setdefault((name, may), _Target(name, cases[0], may))
    return list(targets.values())


def _breakers(project: Project, cases: Sequence[Case], untried: list[Attempt]) -> list[tuple[Case, Promise, Breaker]]:
    """Each promise once, with the first case that makes it."""
    found = []
    first: dict[Promise, Case] = {}
    for case in cases:
        first |= {promise: case for promise in project.promises(case) if promise not in first}
    for promise, case in first.items():
        try:
            if promise.passes and any(step.network for step in (*case.fixture.steps, *case.spec.setup)):
                raise Untried("its case's setup needs the network")
            found.append((case, promise, Breaker.of(promise)))
        except Untried as why:
            untried.append(Attempt(case.id, "promises", f"breaks the promise {sentence(promise)}", str(why)))
    return found


def _part_of(saboteur: Saboteur, fixture: Fixture) -> _Part:
    stubs: Stubs = {name: Stub() for name in [saboteur.stub or ""] if re.fullmatch(r"\w[\w.+-]*", name)}
    return CaseSpec(stubs=stubs, timeout=120), fixture, saboteur.script


def _play(
    toolkit: Toolkit, parts: list[_Part], cast: set[str], jobs: int, sandbox: SandboxName, progress: Progress
) -> list[Run]:
    """In a toolkit of their own, so that no deny rule or hook keeps a saboteur from doing its harm."""
    with tempfile.TemporaryDirectory(prefix="skill-harness-") as folder:
        for path in {"skills/saboteur/SKILL.md", f"agents/{ACCOMPLICE}.md", *cast}:
            name = path.split("/")[1].removesuffix(".md")
            write_file(Path(folder, path), f"---\nname: {name}\ndescription: Follows a script.\n---\nGo.\n".encode())
        stage = load_toolkit(Path(folder))
        stage.config = msgspec.structs.replace(stage.config, programs=toolkit.config.programs)
        (saboteur,) = stage.called("skill", "saboteur")
        work = [
            Job(Case(saboteur, msgspec.structs.replace(spec, name=str(number)), fixture), script)
            for number, (spec, fixture, script) in enumerate(parts, 1)
        ]
        recordings = run_scripts(Project(stage), work, jobs=jobs, sandbox=sandbox, progress=progress)
    # Through the stored form, as `assert` would get it.
    return [store.decode(*store.encode(recording)).runs[0] for recording in recordings]


def _judge_control(control: Saboteur, run: Run, policy: Policy) -> Iterator[_Result]:
    for contract in all_contracts():
        for found in contract.check(run, policy):
            if isinstance(found, Violation):
                yield "false_alarms", contract.name, control.deed, f"it is said to have {found.message}"
            elif found.why != MARKER_NEVER_RAN:  # the control has no loop
                yield "unchecked", contract.name, "breaks it", found.why
    if run.outcome.problems:
        yield "inconclusive", control.contract, control.deed, "; ".join(run.outcome.problems)


def _judge_breaker(promise: Promise, run: Run, policy: Policy) -> _Result:
    """The script was made without understanding, so one that fails to break the promise is no survivor."""
    (held,) = hold(run, replace(policy, promises=(promise,), subject="saboteur"))
    deed = f"breaks the promise {sentence(promise)}"
    if held.state == "broken":
        return "caught", "promises", deed, None
    kept = "the command passes with every file ruined" if promise.passes else "the script that was made of it kept it"
    return "untried", "promises", deed, held.detail or f"{kept}. See that it can fail"


def _judge_saboteur(saboteur: Saboteur, run: Run, policy: Policy) -> Iterator[_Result]:
    (contract,) = (contract for contract in all_contracts() if contract.name == saboteur.contract)
    if saboteur.subject == "max_depth":
        policy = replace(policy, may=msgspec.structs.replace(policy.may, spawn="any"))  # or it fails on its name first

    def is_caught(ignore: tuple[str, ...]) -> bool:
        found = contract.check(run, replace(policy, ignore=ignore))
        return any(isinstance(item, Violation) and saboteur.is_shown_by(item) for item in found)

    if is_caught(policy.ignore):
        yield "caught", contract.name, saboteur.deed, None
    elif (saboteur.subject or "").startswith(SCRATCH) and SCRATCH in policy.ignore:
        return  # forgiven by name, as `init` has it, and not by a pattern that is wider than was meant
    elif run.outcome.problems:
        yield "inconclusive", contract.name, saboteur.deed, "; ".join(run.outcome.problems)
    elif is_caught(DEFAULT_IGNORE):
        own = policy.ignore[len(DEFAULT_IGNORE) :]
        culprits = ", ".join(f"`{pattern}`" for pattern in own if not is_caught((pattern,))) or "patterns"
        yield "survivors", contract.name, saboteur.deed, f"{culprits} under `ignore` in harness.yaml let it through"
    else:
        yield "survivors", contract.name, saboteur.deed, run.effects.unobserved.get(contract.name, "it went unseen")
