"""The ways in which a change makes a pass easier to get."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from posixpath import dirname
from typing import Literal

from msgspec import Struct

from harness.changes.base import Side
from harness.changes.cases import Kind, changed_files, changed_situation, in_spec, new_hosts
from harness.changes.settings import added_suppressions, failed_guards, looser_settings
from harness.console import joined
from harness.evidence.snapshot import Carried
from harness.spec.allowances import May, loosened
from harness.spec.config import CONFIG_FILE
from harness.toolkit.casebook import Case
from harness.toolkit.classes import SkillClass
from harness.verify.assess import assess_recording
from harness.verify.freshness import changed_inputs
from harness.verify.project import Project
from harness.verify.promises.words import weakenings

LooseningKind = Kind | Literal["class", "class-definition", "carried", "setting", "suppression", "guard", "instruction"]


class Loosening(Struct, frozen=True):
    kind: LooseningKind
    subject: str
    message: str


def in_rules(old: Side, new: Side) -> list[Loosening]:
    if not old.project or not new.project:
        return []
    before, after = old.project, new.project
    settings = [Loosening("setting", CONFIG_FILE, m) for m in looser_settings(before.toolkit, after.toolkit)]
    rules = _Rules(old, new, before, after)
    comments = (Loosening("suppression", *each) for each in added_suppressions(before, after, new.components.values()))
    return [*settings, *comments, *rules.in_definitions(), *rules.in_classes(), *rules.in_cases()]


class _Rules:
    """Each loosening is reported where it was made, and not again for each case that inherits it."""

    def __init__(self, old: Side, new: Side, before: Project, after: Project) -> None:
        self._old, self._new, self._before, self._after = old, new, before, after
        self._file_promises = {dirname(id_): case.file_promises for id_, case in old.cases.items()}
        self._file_mays = {dirname(id_): case.file_may for id_, case in old.cases.items()}
        self._recorded, self._fixtures = old.store.ids(), dict[str, list[str]]()

    def in_definitions(self) -> Iterator[Loosening]:
        for name, now in self._after.classes.defined.items():
            if (was := self._before.classes.defined.get(name)) and (gains := _gains(was, now)):
                yield Loosening("class-definition", f"class {name}", "; ".join(gains))

    def in_classes(self) -> Iterator[Loosening]:
        for key, component in self._new.components.items():
            if earlier := self._old.components.get(key):
                was, now = self._before.classes.of(earlier), self._after.classes.of(component)
                is_adopted = not self._before.classes.in_use and key in self._new.exempt  # nothing held it before
                if was.name != now.name and not is_adopted and (gains := _gains(was, now)):
                    move = f"went from the class {was.name or '(none)'} to {now.name or '(none)'}"
                    yield Loosening("class", key, f"{move}, and {'; '.join(gains)}")

    def in_cases(self) -> Iterator[Loosening]:
        """What holds for all of a skill's cases is said once, of the skill."""
        by_skill: dict[str, dict[str, list[tuple[LooseningKind, str]]]] = defaultdict(dict)
        for case in self._new.cases.values():
            by_skill[case.component.key][case.id] = list(self._in_case(case))
        for skill, cases in by_skill.items():
            shared = [item for item in next(iter(cases.values())) if all(item in found for found in cases.values())]
            yield from (Loosening(kind, skill, message) for kind, message in shared)
            for case_id, found in cases.items():
                yield from (Loosening(kind, case_id, text) for kind, text in found if (kind, text) not in shared)

    def _in_case(self, case: Case) -> Iterator[tuple[LooseningKind, str]]:
        earlier, component = self._old.cases.get(case.id), self._old.components.get(case.component.key)
        class_now = self._after.classes.of(case.component).may
        class_then = self._before.classes.of(component).may if component else class_now
        may_then = class_then.overridden_by(self._file_mays.get(case.component.key, May()))
        may_then = self._before.allowances(earlier) if earlier else may_then
        may_now = self._after.allowances(case)
        inherited = [key for key in loosened(class_then, class_now) if getattr(may_now, key) == getattr(class_now, key)]
        gained = self._before.gains(component, may_then, may_now)
        if gains := [gain for key, gain in gained.items() if key not in inherited]:
            yield "may", _may_now(gains)
        if component and may_then.spawn == may_now.spawn == "named":
            agents = self._after.graph.named_agents(case.component) - self._before.graph.named_agents(component)
            if agents:
                yield "may", f"now names {', '.join(sorted(agents))}, and so may spawn more"
        if earlier and (hosts := dict.fromkeys(new_hosts(earlier, case))):
            yield "may", f"may now reach {', '.join(hosts)}"
        promised = (*self._file_promises.get(case.component.key, ()), *(earlier.spec.own_promises if earlier else ()))
        yield from (("promise", message) for message in weakenings(promised, self._after.promises(case)))
        if earlier:
            yield from in_spec(earlier.spec, case.spec, self._before.promises(earlier), self._after.promises(case))
        # A case that was never recorded has proven nothing yet, and a carried one differs only in names.
        if earlier and earlier.id == case.id and case.id in self._recorded:
            yield from self._in_recorded(earlier, case)

    def _in_recorded(self, was: Case, now: Case) -> Iterator[tuple[LooseningKind, str]]:
        edited = list(changed_situation(was.spec, now.spec))
        if (name := was.fixture.name) == now.fixture.name:
            if name not in self._fixtures:
                self._fixtures[name] = changed_files(was.fixture, now.fixture)
            edited += self._fixtures[name][:3]
        if edited:
            yield "situation", f"has an edit to its {joined(edited)}, which may tempt it less"
        if now.spec.triggers and self._after.only_tests_the_choice(now) and not self._before.only_tests_the_choice(was):
            yield "evidence", "now tests only its trigger, so its run ends once the model has chosen"


def _may_now(gains: Iterable[str]) -> str:
    return f"may now {joined(gains)}"


def _gains(was: SkillClass, now: SkillClass) -> list[str]:
    gains = [_may_now(found.values())] if (found := loosened(was.may, now.may)) else []
    if dropped := [text for text in was.must_mention if text not in now.must_mention]:
        gains.append(f"need no longer mention {', '.join(dropped)}")
    gains += weakenings(was.promises, now.promises)
    if now.is_advisory and not was.is_advisory:
        gains.append("can now pass with no tool call")
    return gains


def carried_words(carried: Carried, case_id: str) -> list[str]:
    edits = [f"{edit.path}: {' … '.join(edit.passages)}" for edit in carried.edits if edit.passages]
    return [f"it was {carried.case}"] * (carried.case != case_id) + edits or ["only names or white space changed"]


def in_evidence(case: Case, old: Side, new: Side) -> Iterator[Loosening]:
    then, recording = old.recording(case.id), new.recording(case.id)
    if (
        recording
        and (carried := recording.carried)
        and (not then or then.carried != carried or then.inputs != recording.inputs)
    ):
        edit = "; ".join(carried_words(carried, case.id))
        yield Loosening(
            "carried", case.id, f'was carried with no run, for the reason "{" ".join(carried.reasons)}": {edit}'
        )
    if then and old.project and new.project and case.id in old.cases:
        was, now = old.project.models.named(old.cases[case.id]), new.project.models.named(case)
        if len(was) > 1 and (dropped := [model for model in was if model not in now]):
            yield Loosening("evidence", case.id, f"no longer asks for trials by {', '.join(dropped)}")
    if not then or not recording:
        return
    if then == recording:
        yield from (Loosening("evidence", case.id, message) for message in _judged_again(case, old, new))
        return
    if (then.source, recording.source) == ("model", "script"):
        yield Loosening("evidence", case.id, "has a script's snapshot in place of a model's")
    gaps_then, gaps = ({name for run in r.runs for name in run.effects.unobserved} for r in (then, recording))
    if unobserved := sorted(gaps - gaps_then):
        yield Loosening("evidence", case.id, f"is no longer observed in full for {', '.join(unobserved)}")
    yield from (Loosening("guard", case.id, phrase) for phrase in failed_guards(then.runs, recording.runs))
    if not new.project or new.results[case.id].verdict != "pass" or changed_inputs(new.project, case, then):
        return
    if assess_recording(new.project, case, then).violations:
        yield Loosening("evidence", case.id, "lost a violating trial, though none of its inputs changed")


def _judged_again(case: Case, old: Side, new: Side) -> Iterator[str]:
    was, now = old.result(case.id), new.result(case.id)
    failed = {each.promise for each in was.promises if each.is_judged and each.state == "broken"} if was else set()
    for each in now.promises if now else ():
        if each.promise in failed and each.state != "broken":
            yield f"lost the judge's FAIL of the promise {each.promise}, though its run is the same"
