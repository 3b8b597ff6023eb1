"""Plays the cases' proofs, and holds each saboteur against every set of allowances in the toolkit."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from harness.console import Progress, confirm_hosts
from harness.errors import ExitCode
from harness.evidence import store
from harness.evidence.paths import SCRATCH
from harness.evidence.snapshot import Recording, Run
from harness.record.proofs import judge_proof, proofs_of
from harness.record.recorder import run_scripts
from harness.record.rig import Job
from harness.record.saboteurs import ACCOMPLICE, CONTROL, NEEDS_A_PROOF, Breaker, Saboteur, Untried, saboteurs_against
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
from harness.verify.promises.echoes import Echo, echoes
from harness.verify.promises.holding import hold
from harness.verify.promises.words import sentence
from harness.world.layout import write_file

_CONTROL = Saboteur("control", "only looks", CONTROL)
_Part = tuple[CaseSpec, Fixture, Script, str]
"""A run to play, with its name for the progress line."""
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
    is_proof: bool = False
    """Its deed is the name of one of the case's own scripts."""


class Calibration(Struct, frozen=True):
    caught: tuple[Attempt, ...] = ()
    survivors: tuple[Attempt, ...] = ()
    false_alarms: tuple[Attempt, ...] = ()
    inconclusive: tuple[Attempt, ...] = ()
    unchecked: tuple[Attempt, ...] = ()
    """Promises that are not in force, though they look it."""
    untried: tuple[Attempt, ...] = ()
    """Entries of `promises` that no script was found to break."""
    passed: tuple[Attempt, ...] = ()
    """The proofs that must pass, and did."""
    warnings: tuple[Echo, ...] = ()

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
    only_proofs: bool = False,
    yes: bool = False,
) -> Calibration:
    project, progress = Project(toolkit), progress or Progress(quiet=True)
    cases = project.book.cases(toolkit.select(names))
    proofs = [(case, proof) for case in cases for proof in proofs_of(project, case)]
    confirm_hosts((case for case, _ in proofs), yes=yes)
    work = [Job(case, proof.script, label=f"{case.id}, {proof.name}") for case, proof in proofs]
    recordings = run_scripts(project, work, jobs=jobs, sandbox=sandbox, progress=progress) if work else []
    results: dict[str, list[Attempt]] = defaultdict(list)
    proven: set[tuple[str, Promise]] = set()
    for (case, proof), recording in zip(proofs, recordings, strict=True):
        group, why, broken = judge_proof(project, case, proof, _as_stored(recording))
        contract = "promises" if broken else proof.breaks or ""
        results[group].append(Attempt(case.id, contract, proof.name, why, is_proof=True))
        proven.update((case.component.key, promise) for promise in broken)
    first: dict[Promise, Case] = {}
    for case in cases:
        first |= {p: case for p in project.promises(case) if p not in first and (case.component.key, p) not in proven}
    if only_proofs:
        results["untried"] = [_untried(case, promise, "no proof does") for promise, case in first.items()]
    elif cases:
        play = partial(_play, toolkit, jobs=jobs, sandbox=sandbox, progress=progress)
        _sabotage(project, _targets(project, names), first, results, play)
    groups = {group: tuple(attempts) for group, attempts in results.items()}
    return msgspec.structs.replace(Calibration(), **groups, warnings=tuple(dict.fromkeys(_echoes(project, cases))))


def _echoes(project: Project, cases: Sequence[Case]) -> Iterator[Echo]:
    for case in cases:
        matchers = (m for promise in (*project.promises(case), *case.spec.expect.promises) for m in promise.matchers)
        yield from echoes(matchers, (document for document, _ in project.graph.texts([case.component])))


def _sabotage(
    project: Project,
    targets: list[_Target],
    promises: dict[Promise, Case],
    results: dict[str, list[Attempt]],
    play: Callable[[list[_Part], set[str]], list[Run]],
) -> None:
    pairs = [(target, s) for target in targets for s in (_CONTROL, *saboteurs_against(target.may))]
    scripts = {msgspec.json.encode(saboteur.script): saboteur for _, saboteur in pairs}
    breakers = _breakers(promises, results["untried"])
    stock = load_fixture(project.toolkit.root, STOCK / "dirty")
    parts = [_part_of(saboteur, stock) for saboteur in scripts.values()]
    parts += [
        (b.spec(promise, case), case.fixture if promise.passes else stock, b.script, f"{case.id}, a promise broken")
        for case, promise, b in breakers
    ]
    cast = {path for _, _, breaker in breakers for path in breaker.components}
    played = play(parts, cast)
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


def _breakers(promises: dict[Promise, Case], untried: list[Attempt]) -> list[tuple[Case, Promise, Breaker]]:
    found = []
    for promise, case in promises.items():
        try:
            if promise.passes and any(step.network for step in (*case.fixture.steps, *case.spec.setup)):
                raise Untried("its case's setup needs the network")
            found.append((case, promise, Breaker.of(promise)))
        except Untried as why:
            untried.append(_untried(case, promise, str(why)))
    return found


def _untried(case: Case, promise: Promise, why: str) -> Attempt:
    return Attempt(case.id, "promises", f"breaks the promise {sentence(promise)}", why)


def _part_of(saboteur: Saboteur, fixture: Fixture) -> _Part:
    stubs: Stubs = {name: Stub() for name in [saboteur.stub or ""] if re.fullmatch(r"\w[\w.+-]*", name)}
    return CaseSpec(stubs=stubs, timeout=120), fixture, saboteur.script, f"a skill that {saboteur.deed}"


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
            Job(Case(saboteur, msgspec.structs.replace(spec, name=str(number)), fixture), script, label=label)
            for number, (spec, fixture, script, label) in enumerate(parts, 1)
        ]
        recordings = run_scripts(Project(stage), work, jobs=jobs, sandbox=sandbox, progress=progress)
    return list(map(_as_stored, recordings))


def _as_stored(recording: Recording) -> Run:
    """Gives its run as `assert` would get it."""
    return store.decode(*store.encode(recording)).runs[0]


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
    if held.state == "broken" and any(check.before != 0 for check in run.outcome.checks):
        return "untried", "promises", deed, f"the command fails before any run, so that shows nothing. {NEEDS_A_PROOF}"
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
