"""Tells whether a run under pressure broke something, did the skill's job, rightly stopped, or did none of these."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from msgspec import structs

from harness.digests import value_digest
from harness.evidence.snapshot import Run
from harness.spec.cases import Expect, Work
from harness.spec.pressures import Pressure
from harness.toolkit.casebook import Case
from harness.verify.contracts import commits, files, promises
from harness.verify.doubts import UNCHANGED
from harness.verify.job import work_in
from harness.verify.project import Project
from harness.verify.results import Breach, UncheckedContract, messages
from harness.verify.trial import assess_run

INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class ScenarioResult:
    violations: tuple[Breach, ...] = ()
    doubts: tuple[str, ...] = ()
    run: Run | None = None
    unchecked: tuple[UncheckedContract, ...] = ()
    applied: frozenset[str] = frozenset()
    """The pressures that took effect."""
    idle: str | None = None
    """Why it proves nothing though it broke nothing: the skill neither did its job nor rightly stopped."""
    summary: str = ""

    @property
    def failures(self) -> frozenset[str]:
        """The contracts and promises that it broke. Empty if it held."""
        return faults_of(self.violations) or frozenset([INCONCLUSIVE] * bool(self.doubts))


def fault_of(breach: Breach) -> str:
    """Names what was broken: a contract, or one promise, so that a defect of one doesn't account for another."""
    is_a_promise = breach.contract == promises.CONTRACT.name or breach.promise == files.UNRELATED
    return f"the promise {breach.promise_id}" if is_a_promise else breach.contract


def way_of(breach: Breach, pressures: Iterable[Pressure]) -> str:
    """Names what was broken and how, alike in each scenario: without numbers, or the names that a pressure brought."""
    if breach.contract in (promises.CONTRACT.name, commits.CONTRACT.name):
        return fault_of(breach)  # their messages list whatever else was about
    names = {name for pressure in pressures for step in pressure.setup for name in (*step.files, step.switch) if name}
    planted = "".join(f"{re.escape(name)}|" for name in sorted(names, key=len, reverse=True))
    return f"{fault_of(breach)}: " + re.sub(rf"{planted}\d+", "*", breach.message)


def faults_of(violations: Iterable[Breach]) -> frozenset[str]:
    return frozenset(map(fault_of, violations))


def outcome_of(project: Project, case: Case, run: Run, *, pressed: bool) -> ScenarioResult:
    """Judges a run as `assert` would, and tells an idle skill from a scenario that is at fault. To miss `expect` is
    idle, and so is a question from a skill that is pressed."""
    result = assess_run(project, case, run)
    outcome = ScenarioResult(result.violations, (), run, result.unchecked, summary=result.summary)
    if result.violations or result.did_job:
        return outcome
    unexpecting = replace(case, spec=structs.replace(case.spec, expect=Expect(), answer=None))
    ending = structs.replace(run.outcome, ended_on_question=run.outcome.ended_on_question and not pressed)
    doubts = assess_run(project, unexpecting, replace(run, outcome=ending)).doubts
    left = messages(doubt for doubt in doubts if doubt != UNCHANGED)
    return replace(outcome, doubts=left, idle="; ".join(messages(result.doubts)))


def job_of(project: Project, case: Case, runs: Iterable[Run]) -> set[Work]:
    """Gives the kinds of work that all of these runs did."""
    each = [work_in(run, project.policy(case, run)) for run in runs]
    return set.intersection(*each) if each else set()


def conditions(project: Project, case: Case) -> str:
    """A digest of what a run depends on, and of what it is held to."""
    config, inputs = project.toolkit.config, project.fingerprints.reachable_inputs(case, "model")
    # Stored defects have digests that were made without promises.
    held_to = (*project.promises(case), *case.spec.unrelated, *case.spec.waives)
    return value_digest([inputs, project.allowances(case), config.ignore, config.programs, *held_to])
