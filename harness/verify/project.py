"""Loads a toolkit together with its cases, classes and snapshots."""

import shlex
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from posixpath import dirname

from msgspec import structs

from harness.evidence.fingerprint import Fingerprints
from harness.evidence.judgements import TAPE, Ruling, opinion_path, question_id, read_judgement, tape_digest
from harness.evidence.models import Models
from harness.evidence.normalise import Noise
from harness.evidence.snapshot import Recording, Run
from harness.evidence.store import Store
from harness.shell.programs import Programs
from harness.spec.allowances import May, loosened
from harness.spec.cases import CONTROL_SUFFIX
from harness.spec.config import DEFAULT_IGNORE
from harness.spec.patterns import Globs, Paths, Places, same_agent
from harness.spec.promises import Promises
from harness.storage import Damaged
from harness.toolkit.casebook import Case, CaseBook
from harness.toolkit.classes import Classes
from harness.toolkit.graph import Graph
from harness.toolkit.loops import speaks_of_a_loop
from harness.toolkit.model import Component, Toolkit
from harness.verify.doubts import stayed_out
from harness.verify.policy import Opinion, Policy
from harness.verify.results import CaseResult, Stray
from harness.verify.roster import Roster


class Project:
    """A toolkit with its cases, classes and snapshots. It reads each input once: make a new one after an edit."""

    def __init__(self, toolkit: Toolkit) -> None:
        self.toolkit = toolkit
        self.graph = Graph(toolkit)
        self.book = CaseBook(toolkit)
        self.classes = Classes(toolkit)
        self.fingerprints = Fingerprints(toolkit, self.graph)
        self.models = Models(toolkit)
        self.programs = Programs(toolkit.config.programs)
        ignore = (*DEFAULT_IGNORE, *toolkit.config.ignore)
        noise = Noise(Paths.of(ignore).matches, Places.of(ignore).covers, self.programs.acts)
        self.store = Store(toolkit.root, noise)
        self._by_key = {component.key: component for component in toolkit.components}

    def cases(self, names: Sequence[str] | None = None) -> list[Case]:
        """The cases to run. Naming an exempt skill overrules its exemption."""
        exempt = set() if names else self.exempt()
        return self.book.cases(component for component in self.book.select(names) if component not in exempt)

    def exempt(self) -> set[Component]:
        """An exemption lapses once the skill has a case file or a snapshot."""
        listed = Globs.of(self.toolkit.config.exempt)
        begun = self.begun() if listed.included else set()
        return {skill for skill in self.toolkit.skills if listed.matches(skill.key) and skill.key not in begun}

    def begun(self) -> set[str]:
        """The keys that have a case file or a snapshot."""
        return {*self.book.files, *(dirname(case_id) for case_id in self.store.ids())}

    def stray_case_files(self, among: Iterable[Component] | None = None) -> tuple[Stray, ...]:
        """With `among`, only those that seem meant for one of these."""
        keys = None if among is None else {component.key for component in among}
        return tuple(
            Stray(path, "no skill has this name." + (f" Did you mean `{key}`?" if key else ""))
            for path, key in self.book.strays().items()
            if keys is None or key in keys
        )

    def orphans(self, every_case: Sequence[Case | CaseResult]) -> list[str]:
        """The ids of the snapshots whose skill or case is gone."""
        controls = {case.id + CONTROL_SUFFIX for case in every_case if case.control}
        return sorted(filter(self.store.holds, self.store.ids() - {case.id for case in every_case} - controls))

    def is_too_old(self, run: Run) -> bool:
        limit = self.toolkit.config.max_age_days
        return limit is not None and trial_age_in_days(run) > limit

    def allowances(self, case: Case) -> May:
        return self.classes.of(case.component).may.overridden_by(case.file_may).overridden_by(case.spec.may)

    def promises(self, case: Case) -> Promises:
        stated = (*self.classes.of(case.component).promises, *case.file_promises, *case.spec.own_promises)
        return tuple(dict.fromkeys(stated))

    def states_an_outcome(self, case: Case) -> bool:
        """Whether the case asks for something that a skill that does nothing wouldn't do."""
        promises = (*self.promises(case), *case.spec.expect.promises)
        return bool(set(case.spec.expect.kinds_of_work) - {"look"}) or any(not promise.never for promise in promises)

    def only_tests_the_choice(self, case: Case) -> bool:
        """Whether it is a trigger case that states nothing else, so that its run can end once the model has chosen."""
        spec = case.spec
        states_more = self.promises(case) or self.states_an_outcome(case) or spec.may.given() or spec.control
        needs_the_rest = spec.replies or spec.user or spec.answer or spec.expect.kinds_of_work or spec.unrelated
        return spec.triggers is not None and not (states_more or needs_the_rest)

    def gains(self, component: Component | None, before: May, after: May) -> dict[str, str]:
        """Words what `after` newly allows, less ignored paths and the agents that the component names anyway."""
        if component and before.spawn == "named" and isinstance(after.spawn, tuple):
            before = structs.replace(before, spawn=tuple(self.graph.named_agents(component)))
        return loosened(before, after, (*DEFAULT_IGNORE, *self.toolkit.config.ignore))

    def policy(self, case: Case, run: Run) -> Policy:
        def is_named(agent: str) -> bool:
            # A skill that it calls runs under its class. An agent that merely ran gives no leave to spawn.
            called = [self._by_key[key] for key in run.outcome.loaded if key in self._by_key]
            namers = [case.component, *(component for component in called if component.kind != "agent")]
            return any(same_agent(agent, name) for namer in namers for name in self.graph.named_agents(namer))

        roster = Roster(self.graph, case, run)
        ignore = (*DEFAULT_IGNORE, *self.toolkit.config.ignore)
        return Policy(
            *(self.allowances(case), ignore, self.programs, is_named, partial(roster.has, "agent")),
            promises=case.spec.own_promises if stayed_out(run, case) else self.promises(case),
            subject=case.component.name,
            case=case,
            opinions=self.opinions(case, run),
            gates_opinions=self.toolkit.config.gate_judged,
            is_skill=partial(roster.has, "skill"),
            is_own_file=roster.has_file,
            has_loop=lambda: any(map(speaks_of_a_loop, self.graph.documents(case.component))),
        )

    def opinions(self, case: Case, run: Run) -> dict[str, Opinion]:
        """The stored judgements of the run's `judged` promises, by their statements."""
        statements = [promise.judged for promise in self.promises(case) if promise.judged]
        if not statements:
            return {}
        path = opinion_path(case, run, digest := tape_digest(case, run))
        try:
            judgement = read_judgement(self.toolkit.root, path, case.component.key, "promises")
        except Damaged as damage:
            return dict.fromkeys(statements, Opinion(None, str(damage)))
        if judgement is None or judgement.inputs.get(TAPE) != digest:
            return {}
        rulings = {ruling.id: ruling for ruling in judgement.answers if not ruling.fault}
        return {text: _opinion(ruling) for text in statements if (ruling := rulings.get(question_id(text)))}

    def command_line(self, *words: str, options: Sequence[str] = ()) -> str:
        """A command line that the user can paste where they stand."""
        return shlex.join(["harness", *words, *self._root_argument, *options])

    def command(self, name: str, case: Case | None = None, *, scripted: bool = False) -> str:
        if name == "try" and case:
            which = ["--case", case.spec.name] if len(self.book.cases_of(case.component)) > 1 else []
            return self.command_line(name, case.component.key, options=which)
        options = ["--skill", case.component.key] if case else []
        return self.command_line(name, options=[*options, *(["--scripted"] if scripted else [])])

    def ways_to_record(self, skill: str | None = None, *options: str) -> str:
        """Names both commands that record, to follow "Run". Few maintainers have a key."""
        named = [skill] if skill else []
        attended = self.command_line("try", *named)
        record = self.command_line("record", options=[*options, *(named and ["--skill", *named])])
        return f"`{attended}` (or, with a key, `{record}`)"

    @cached_property
    def _root_argument(self) -> list[str]:
        root, here = self.toolkit.root, Path.cwd()
        return [] if root == here else [str(root.relative_to(here) if root.is_relative_to(here) else root)]


def _opinion(ruling: Ruling) -> Opinion:
    if ruling.citation is None:
        return Opinion(None, f"the judge couldn't tell from the tape: {ruling.reason}")
    return Opinion(ruling.verdict == "PASS", f'{ruling.reason} The tape says: "{ruling.citation.quote}"')


def age_in_days(recording: Recording) -> int:
    """The age of the newest trial."""
    return min(map(trial_age_in_days, recording.runs))


def trial_age_in_days(run: Run) -> int:
    return (datetime.now(UTC) - datetime.fromisoformat(run.tape.date)).days
