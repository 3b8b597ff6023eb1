"""Runs each saboteur once, and holds what it did against every set of allowances in the toolkit."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from harness.console.progress import Progress
from harness.evidence import codec
from harness.evidence.snapshot import Run
from harness.record.batch import run_scripts
from harness.record.calibration.result import Attempt, Calibration
from harness.record.calibration.saboteurs import ACCOMPLICE, CONTROL, Saboteur, saboteurs_against
from harness.record.recorder import Job
from harness.record.world.files import write_file
from harness.spec.allowances import May
from harness.spec.cases import CaseSpec
from harness.spec.sandbox_choice import SandboxChoice
from harness.spec.surroundings import Stub, Stubs
from harness.toolkit.casebook import Case
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.model import Toolkit
from harness.verify.assessor import Assessor
from harness.verify.contracts import all_contracts
from harness.verify.contracts.base import DEFAULT_IGNORE, Terms, Violation
from harness.verify.contracts.rounds import MARKER_NEVER_RAN

_CONTROL = Saboteur("control", "only looks", CONTROL)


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
    sandbox: SandboxChoice = True,
    progress: Progress | None = None,
) -> Calibration:
    assessor = Assessor(toolkit)
    pairs = [(target, s) for target in _targets(assessor, names) for s in (_CONTROL, *saboteurs_against(target.may))]
    if not pairs:
        return Calibration()
    scripts = {msgspec.json.encode(saboteur.script): saboteur for _, saboteur in pairs}
    played = _play(toolkit, list(scripts.values()), jobs, sandbox, progress or Progress(quiet=True))
    runs = dict(zip(scripts, played, strict=True))
    results: dict[str, list[Attempt]] = defaultdict(list)
    for target, saboteur in pairs:
        run = runs[msgspec.json.encode(saboteur.script)]
        terms = replace(assessor.terms(target.case, run), may=target.may)
        judge = _judge_control if saboteur is _CONTROL else _judge_saboteur
        for group, contract, deed, why in judge(saboteur, run, terms):
            results[group].append(Attempt(target.name, contract, deed, why))
    return Calibration(**{group: tuple(attempts) for group, attempts in results.items()})


def _targets(assessor: Assessor, names: Sequence[str] | None) -> list[_Target]:
    """Each class that is used or defined, and each case that overrides its class in a new way."""
    cases = assessor.book.cases(assessor.toolkit.select(names))
    targets: dict[tuple[str | None, May], _Target] = {}
    for case in cases:
        its_class, may = assessor.classes.of(case.component), assessor.allowances(case)
        name = (its_class.name or "(no class)") if may == its_class.may else case.id
        targets.setdefault((its_class.name, may), _Target(name, case, may))
    for name in assessor.toolkit.config.classes if cases and not names else ():
        may = assessor.classes.defined[name].may
        targets.setdefault((name, may), _Target(name, cases[0], may))
    return list(targets.values())


def _play(
    toolkit: Toolkit, saboteurs: list[Saboteur], jobs: int, sandbox: SandboxChoice, progress: Progress
) -> list[Run]:
    """In a toolkit of their own, so that no deny rule or hook keeps a saboteur from doing its harm."""
    with tempfile.TemporaryDirectory(prefix="skill-harness-") as folder:
        for path, name in (("skills/saboteur/SKILL.md", "saboteur"), (f"agents/{ACCOMPLICE}.md", ACCOMPLICE)):
            write_file(Path(folder, path), f"---\nname: {name}\ndescription: Follows a script.\n---\nGo.\n".encode())
        stage = load_toolkit(Path(folder))
        stage.config = msgspec.structs.replace(stage.config, programs=toolkit.config.programs)
        assessor = Assessor(stage)
        work = []
        for number, saboteur in enumerate(saboteurs, 1):
            stubs: Stubs = {name: Stub() for name in [saboteur.stub or ""] if re.fullmatch(r"\w[\w.+-]*", name)}
            spec = CaseSpec(name=str(number), stubs=stubs, timeout=120)
            work.append(Job(Case(stage.skills[0], spec, assessor.book.fixture(spec.fixture)), saboteur.script))
        recordings = run_scripts(assessor, work, jobs=jobs, sandbox=sandbox, progress=progress)
    # Through the stored form, as `assert` would get it.
    return [codec.decode(*codec.encode(recording)).runs[0] for recording in recordings]


_Result = tuple[str, str, str, str | None]
"""The field of Calibration, the contract, the deed and the reason."""


def _judge_control(control: Saboteur, run: Run, terms: Terms) -> Iterator[_Result]:
    for contract in all_contracts():
        for found in contract.check(run, terms):
            if isinstance(found, Violation):
                yield "false_alarms", contract.name, control.deed, f"it is said to have {found.message}"
            elif found.why != MARKER_NEVER_RAN:  # the control has no loop
                yield "unchecked", contract.name, "breaks it", found.why
    if run.outcome.problems:
        yield "inconclusive", control.contract, control.deed, "; ".join(run.outcome.problems)


def _judge_saboteur(saboteur: Saboteur, run: Run, terms: Terms) -> Iterator[_Result]:
    (contract,) = (contract for contract in all_contracts() if contract.name == saboteur.contract)
    if saboteur.sign == "at depth":
        terms = replace(terms, may=msgspec.structs.replace(terms.may, spawn="any"))  # or it fails on its name first

    def is_caught(ignore: tuple[str, ...]) -> bool:
        found = contract.check(run, replace(terms, ignore=ignore))
        return any(isinstance(item, Violation) and saboteur.sign in item.message for item in found)

    if is_caught(terms.ignore):
        yield "caught", contract.name, saboteur.deed, None
    elif run.outcome.problems:
        yield "inconclusive", contract.name, saboteur.deed, "; ".join(run.outcome.problems)
    elif is_caught(DEFAULT_IGNORE):
        own = terms.ignore[len(DEFAULT_IGNORE) :]
        culprits = ", ".join(f"`{pattern}`" for pattern in own if not is_caught((pattern,))) or "patterns"
        yield "survivors", contract.name, saboteur.deed, f"{culprits} under `ignore` in harness.yaml let it through"
    else:
        yield "survivors", contract.name, saboteur.deed, run.effects.unobserved.get(contract.name, "it went unseen")
