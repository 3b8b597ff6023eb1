"""Trigger cases: prompts, each with the skill or agent that should take it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from posixpath import basename
from statistics import mode
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Struct

from harness.console import plural
from harness.errors import did_you_mean
from harness.evidence.judgements import NOT_ASSESSED, Citation, Ruling, question_id
from harness.grade.items import Unassessable
from harness.spec.config import CONFIG_FILE
from harness.spec.yamlfile import error_at
from harness.storage import parse_json
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.tree import join, lineage, normalise

FLOOR_POSITIVES = 3
FLOOR_COLLISIONS = 2
_FILE_NAME = re.compile(r"(?:.*trigger.*|eval[_-]set)\.json", re.I)
_NAME_ENDING = re.compile(r"[._-]trigger(?:s|[._-]\w+)?$", re.I)
_DERIVED = "description-derived"

Kind = Literal["positive", "negative", "collision"]
_Prompt = Annotated[str, msgspec.Meta(pattern=r"\S")]


class _Case(msgspec.Struct):
    id: str | int
    prompt: _Prompt
    kind: Kind
    expected: str | None = None
    impostor: str | None = None
    source: Literal["session-trace", "user-prompt", "description-derived"] = "description-derived"
    retired: bool = False

    def __post_init__(self) -> None:
        if self.kind != "negative" and not self.expected:
            raise ValueError(f"the {self.kind} case `{self.id}` needs `expected`")
        if self.kind == "collision" and self.impostor == self.expected:
            raise ValueError(f"the case `{self.id}` has `{self.expected}` as both `expected` and `impostor`")


class _CaseFile(msgspec.Struct):
    cases: list[_Case]


class _Query(msgspec.Struct):
    """An entry of skill-creator's trigger sets."""

    query: _Prompt
    should_trigger: bool


class Trigger(NamedTuple):
    """A case, as one skill or agent sees it."""

    prompt: str
    kind: Kind
    should_win: bool
    independent: bool
    """Whether it comes from real use. A case that was written from the description can hardly fail."""

    @property
    def words(self) -> str:
        return " ".join(self.prompt.casefold().split())


class Floor(msgspec.Struct, frozen=True):
    positives: int
    collisions: int
    positives_total: int
    collisions_total: int
    sufficient: bool

    @property
    def shortfall(self) -> str:
        return (
            f"it has {self.positives} of {FLOOR_POSITIVES} positive and {self.collisions} of {FLOOR_COLLISIONS} "
            "collision cases from real use"
        )


def floor_of(triggers: list[Trigger]) -> Floor:
    kinds = [trigger.kind for trigger in triggers]
    independent = [trigger.kind for trigger in triggers if trigger.independent]
    positives, collisions = independent.count("positive"), independent.count("collision")
    sufficient = positives >= FLOOR_POSITIVES and collisions >= FLOOR_COLLISIONS
    return Floor(positives, collisions, kinds.count("positive"), kinds.count("collision"), sufficient)


class Triggers:
    def __init__(self, toolkit: Toolkit) -> None:
        self._cases: list[_Case] = []
        self._by_name = defaultdict[str | None, list[int]](list)
        """The places in `_cases` of those that concern a name. The negative ones, which concern all, are under None."""
        self._named = defaultdict[str, list[tuple[int, Component]]](list)
        for place, component in enumerate(toolkit.components):
            for name in {component.name, component.qualified_name}:
                self._named[name].append((place, component))
        self._queries: dict[Component, list[_Query]] = {}
        self._broken: dict[Component | None, str] = {}
        self.problems: list[str] = []
        folders = {skill.folder: skill for skill in reversed(toolkit.skills)}
        for path in dict.fromkeys(_files(toolkit)):
            holder = next(filter(None, map(folders.get, lineage(path))), None)
            self._read(toolkit, path, holder or _named_in(toolkit, path))

    def of(self, component: Component) -> list[Trigger]:
        if problem := self._broken.get(component) or self._broken.get(None):
            raise Unassessable(problem)
        if not component.model_invocable:
            raise Unassessable("it sets `disable-model-invocation`, so no prompt can trigger it")
        names = (component.name, component.qualified_name)
        triggers = [
            Trigger(case.prompt, case.kind, case.kind != "negative" and case.expected in names, case.source != _DERIVED)
            for case in self._cases_of(None, *names)
        ]
        if all(trigger.kind == "negative" for trigger in triggers) and not self._queries.get(component):
            raise Unassessable("it has no trigger cases")
        triggers += (
            Trigger(entry.query, "positive" if entry.should_trigger else "negative", entry.should_trigger, False)
            for entry in self._queries.get(component, ())
        )
        wins = {t.words for t in triggers if t.should_win}
        if torn := next((t.prompt for t in triggers if t.words in wins and not t.should_win), None):
            raise Unassessable(f'its trigger cases say that it should both win and lose "{torn}"')
        # A prompt that is given twice counts once, or repeating it would reach the floor.
        return list({t.words: t for t in sorted(triggers, key=lambda trigger: trigger.independent)}.values())

    def rivals_of(self, component: Component) -> list[Component]:
        """Those that a collision case sets against it, in the toolkit's order."""
        names = {component.name, component.qualified_name}
        pairs = ({case.expected, case.impostor} for case in self._cases_of(*names) if case.kind == "collision")
        rivals = dict(found for pair in pairs for name in pair - names for found in self._named.get(name or "", ()))
        return [rivals[place] for place in sorted(rivals)]

    def _cases_of(self, *names: str | None) -> list[_Case]:
        return [self._cases[place] for place in sorted({place for name in names for place in self._by_name[name]})]

    def _read(self, toolkit: Toolkit, path: str, owner: Component | None) -> None:
        document = toolkit.tree.document(path)
        is_set = document.text.lstrip().startswith("[")
        try:
            if document.problem:
                raise ValueError(document.problem)
            if not is_set:
                self._add(path, parse_json(document.text, _CaseFile).cases)
            elif owner is None:
                self.problems.append(f"{path} is left out: a trigger set needs its skill's folder, or its name")
            else:
                self._queries.setdefault(owner, []).extend(parse_json(document.text, list[_Query]))
        except (ValueError, RecursionError) as error:
            is_shared = not is_set and (owner is None or '"cases"' in document.text)
            self.problems.append(f"{path} can't be read as trigger cases: {error}")
            self._broken[None if is_shared else owner] = self.problems[-1]

    def _add(self, path: str, cases: list[_Case]) -> None:
        for id_, count in Counter(case.id for case in cases).items():
            if count > 1:
                problem = f"{path} has {count} cases with the id `{id_}`, and only the first counts. Give each its own."
                self.problems.append(problem)
        first_of_each = {case.id: case for case in reversed(cases)}
        cases = [case for case in cases if first_of_each[case.id] is case and not case.retired]
        for place, case in enumerate(cases, len(self._cases)):
            concerned = [case.expected, *filter(None, [case.impostor] * (case.kind == "collision"))]
            for name in [None] if case.kind == "negative" else concerned:
                self._by_name[name].append(place)
        self._cases += cases
        known = self._named.keys()
        given = Counter(name for case in cases for name in (case.expected, case.impostor) if name and name not in known)
        for name, count in given.items():
            hint = did_you_mean(name, known)
            self.problems.append(
                f"{path} names `{name}`, which is no skill or agent, in {plural(count, 'case')}.{hint}"
            )


def _named_in(toolkit: Toolkit, path: str) -> Component | None:
    """The skill for which a trigger set is named."""
    stem = basename(path).removesuffix(".json")
    named = toolkit.called("skill", stem) or toolkit.called("skill", _NAME_ENDING.sub("", stem))
    return next(iter(named), None)


def _files(toolkit: Toolkit) -> Iterator[str]:
    for given in toolkit.config.grade.triggers:
        path = normalise(".", given)
        if path is None or not toolkit.tree.is_file(path):
            problem = f"`{given}` is no file in the toolkit"
            raise error_at(toolkit.root / CONFIG_FILE, CONFIG_FILE, ("grade", "triggers"), problem)
        yield path
    for folder in (".", *(skill.folder for skill in toolkit.skills)):
        evals = join(folder or ".", "evals")
        for name in sorted(filter(_FILE_NAME.fullmatch, toolkit.tree.listing(evals).files)):
            yield join(evals, name)


class Activation(Struct, frozen=True):
    floor: Floor
    cases: int
    hits: int
    """The cases that went the right way, whatever their source."""
    ambiguous: int
    unjudged: int
    precision: float | None = None
    """This and `recall` count only the cases from real use, and are None below the floor."""
    recall: float | None = None
    false_positives: int | None = None


class Ballot(NamedTuple):
    trigger: Trigger
    votes: list[Ruling]
    name: str

    @property
    def fault(self) -> str | None:
        return next((vote.reason for vote in self.votes if vote.fault), None)

    @property
    def won(self) -> bool:
        return 2 * sum(vote.verdict == self.name for vote in self.votes) > len(self.votes)

    @property
    def is_hit(self) -> bool:
        return not self.fault and self.won == self.trigger.should_win

    @property
    def is_ambiguous(self) -> bool:
        """A split among others, on a prompt that it should lose, says nothing about its own description."""
        named = {vote.verdict for vote in self.votes}
        return not self.fault and len(named) > 1 and (self.trigger.should_win or self.name in named)

    @property
    def verdict(self) -> str:
        return NOT_ASSESSED if self.fault else "FAIL" if not self.is_hit else "PARTIAL" if self.is_ambiguous else "PASS"

    @property
    def reason(self) -> str:
        votes = ", ".join(f"{name} {count}" for name, count in Counter(v.verdict for v in self.votes).most_common())
        wanted = f"It should {'win' if self.trigger.should_win else 'lose'} this {self.trigger.kind} case."
        return self.fault or f"{wanted} Votes: {votes}.{' Ambiguous.' if self.is_ambiguous else ''}"

    @property
    def citation(self) -> Citation | None:
        winner = mode(vote.verdict for vote in self.votes)
        return next(vote.citation for vote in self.votes if vote.verdict == winner)


def ballots_of(name: str, triggers: tuple[Trigger, ...], answers: tuple[Ruling, ...]) -> list[Ballot]:
    votes: dict[str, list[Ruling]] = {}
    for answer in answers:
        votes.setdefault(answer.id, []).append(answer)
    return [Ballot(trigger, votes[question_id(trigger.prompt)], name) for trigger in triggers]


def activation_of(ballots: list[Ballot]) -> Activation:
    floor = floor_of([ballot.trigger for ballot in ballots])
    hits, ambiguous = sum(b.is_hit for b in ballots), sum(b.is_ambiguous for b in ballots)
    counts = (floor, len(ballots), hits, ambiguous, sum(bool(ballot.fault) for ballot in ballots))
    independent = [ballot for ballot in ballots if ballot.trigger.independent]
    if not floor.sufficient or any(ballot.fault for ballot in independent):
        return Activation(*counts)
    right = sum(ballot.won and ballot.trigger.should_win for ballot in independent)
    won, due = sum(ballot.won for ballot in independent), sum(ballot.trigger.should_win for ballot in independent)
    return Activation(*counts, right / won if won else 0.0, right / due, won - right)
