"""What one component is held to."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from harness.lint.subject import Subject
from harness.shell.programs import Programs
from harness.spec.allowances import May
from harness.spec.patterns import Agents, Paths
from harness.toolkit.model import Component
from harness.verify.contracts.base import DEFAULT_IGNORE, covers, covers_outside
from harness.verify.contracts.commands import may_run

_NOT_IN_THE_REPOSITORY = ("/", "~", "$HOME", "${HOME", "$TMP", "${TMP", "${CLAUDE_PLUGIN_DATA")
_HOMES = ("~/", "$HOME/", "${HOME}/")


class TextAct(NamedTuple):
    """Something that a class may forbid."""

    verb: str
    """Completes "it may not ..."."""
    keys: tuple[str, ...]
    """The keys of `may` of which any one allows it."""
    path: str | None = None
    """The file that is written or deleted, as the text gives it."""
    argv: tuple[str, ...] = ()
    """The command, for `run`."""


WRITE = TextAct("write files", ("write",))
DELETE = TextAct("delete files", ("delete",))
STAGE = TextAct("stage changes", ("stage", "commit"))
COMMIT = TextAct("commit", ("commit",))
BRANCH = TextAct("change branches", ("branch",))
TAG = TextAct("tag", ("tag",))
PUSH = TextAct("push", ("push",))


def running(*argv: str) -> TextAct:
    return TextAct("act on the outside world", ("run",), argv=argv)


@dataclass(frozen=True)
class HeldText:
    subject: Subject
    component: Component

    @cached_property
    def mays(self) -> list[May]:
        """The class's allowances, then those of the case file and of each case. The text serves them all."""
        may = self.subject.classes.of(self.component).may
        file = self.subject.case_file(self.component)
        for_all = may.overridden_by(file.may)
        return [may, for_all, *(for_all.overridden_by(case.may) for case in file.cases)]

    @cached_property
    def programs(self) -> Programs:
        return Programs(self.subject.toolkit.config.programs)

    @property
    def who(self) -> str:
        article = "an" if self.component.kind == "agent" else "a"
        return f"{article} {self.component.kind} of the class `{self.subject.classes.name_of(self.component)}`"

    def forbids(self, act: TextAct) -> bool:
        return not any(self._allows(may, act) for may in self.mays)

    def may_spawn(self, agent: str | None = None) -> bool:
        """An agent that the text names, or else any at all."""
        scopes = (may.spawn for may in self.mays if may.spawn and 0 not in (may.max_spawns, may.max_depth))
        return any(
            scope != "none" if isinstance(scope, str) else not agent or Agents.of(scope).matches(agent)
            for scope in scopes
        )

    @property
    def max_rounds(self) -> int | None:
        caps = [may.rounds.max if may.rounds else None for may in self.mays]
        return None if None in caps else max(cap or 0 for cap in caps)

    def against(self, act: TextAct) -> str:
        if act.keys in (WRITE.keys, DELETE.keys) and act.path and not self.forbids(act._replace(path=None)):
            return f"{self.who} may not {act.keys[0]} `{act.path}`"
        return f"{self.who} may not {'run that' if act.argv else act.verb}"

    def remedy(self, first: str, *keys: str) -> str:
        allow = f", or allow `{keys[0]}` under `may` in cases/{self.component.key}.yaml" if keys else ""
        return f"{first}. If it is meant, change the class{allow}."

    def _allows(self, may: May, act: TextAct) -> bool:
        if act.argv:
            return may_run(may, act.argv)
        if act.path is None:
            return any(getattr(may, key) for key in act.keys)
        path = act.path.removeprefix("./")
        ignore = (*DEFAULT_IGNORE, *self.subject.toolkit.config.ignore)
        is_literal = set(path.removeprefix("$HOME").removeprefix("${HOME}")).isdisjoint("$<>[]{}*?…") and path != "."
        if path.startswith(_NOT_IN_THE_REPOSITORY):
            # A temporary file may be gone again by the end, and only a run can tell.
            if not path.startswith(_HOMES) or act.keys != WRITE.keys:
                return True
            path = f"~/{path.partition('/')[2]}"
            return covers_outside(ignore, path) or covers_outside(
                may.outside if is_literal else bool(may.outside), path
            )
        scope = may.removable if act.keys == DELETE.keys else may.write
        if scope and not (is_literal and isinstance(scope, tuple)):
            return True
        return any(covers(scope, form) or Paths.of(ignore).matches(form) for form in (path, f"{path.rstrip('/')}/"))


def held(subject: Subject) -> Iterator[HeldText]:
    return (HeldText(subject, component) for component in subject.classed if not component.document.problem)
