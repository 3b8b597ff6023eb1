"""Tells whether the further scripts of a case got the verdicts that it states."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from harness.errors import HarnessError, did_you_mean
from harness.evidence.snapshot import Run
from harness.spec.cases import Proof
from harness.spec.promises import Promise
from harness.toolkit.casebook import Case
from harness.verify.contracts import all_contracts
from harness.verify.doubts import unproven
from harness.verify.project import Project
from harness.verify.results import messages
from harness.verify.trial import assess_run


class Proven(NamedTuple):
    group: Literal["caught", "survivors", "passed", "false_alarms", "inconclusive"]
    why: str | None = None
    broken: tuple[Promise, ...] = ()
    """The promises that caught it."""


def proofs_of(project: Project, case: Case) -> Iterator[Proof]:
    """Gives the case's proofs, and its own script, as slips prove nothing in a case that no run can pass."""
    if case.spec.proofs and case.spec.script:
        yield Proof("script", case.spec.script)
    contracts = [contract.name for contract in all_contracts()]
    for proof in case.spec.proofs:
        named = [promise for promise in project.promises(case) if _names(proof, promise)]
        if proof.breaks and proof.breaks not in contracts and not named:
            raise HarnessError(
                f"{case.path}: the proof `{proof.name}` of {case.id} breaks `{proof.breaks}`, which is no contract, "
                f"and is in the `quote` or `why` of none of its promises.{did_you_mean(proof.breaks, contracts)}"
            )
        yield proof


def judge_proof(project: Project, case: Case, proof: Proof, run: Run) -> Proven:
    """A slip is caught only by what it names. No judge is asked, so `judged` promises play no part."""
    result = assess_run(project, case, run)
    untested = unproven(case, result.promises, lambda _: True, gate_judged=False)
    doubts = "; ".join(messages((*result.misspellings, *result.doubts, *untested)))
    doubts = project.classes.problem(case.component) or doubts
    breaches = "; ".join(f"{b.label}: it promises {b.promise}, but it {b.message}" for b in result.violations[:3])
    failed = next((call for call in run.tape.calls if call.outcome == "failed"), None)
    hint = f". Its call {failed.id} failed: {failed.result[-200:].strip()}" if failed else ""
    if not proof.breaks:
        return Proven("false_alarms", (breaches or doubts) + hint) if breaches or doubts else Proven("passed")
    broken = tuple(held.promise for held in result.promises if held.state == "broken" and held.is_binding)
    if any(breach.contract == proof.breaks for breach in result.violations):
        return Proven("caught", broken=broken if proof.breaks == "promises" else ())
    if named := tuple(promise for promise in broken if _names(proof, promise)):
        return Proven("caught", broken=named)
    if breaches:
        return Proven("survivors", f"it failed only for another reason: {breaches}{hint}")
    return Proven("inconclusive", doubts + hint) if doubts else Proven("survivors", f"its case passed{hint}")


def _names(proof: Proof, promise: Promise) -> bool:
    texts = (" ".join(text.split()).lower() for text in (promise.quote, promise.why) if text)
    return bool(proof.breaks) and any(" ".join((proof.breaks or "").split()).lower() in text for text in texts)
