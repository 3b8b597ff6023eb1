"""Tells which acts a shell command or a tool stands for, and whether a component's `may` allows them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from harness.lint.frontmatter import Grant, grants
from harness.lint.rule import Subject
from harness.shell.argv import git_subcommand
from harness.shell.files import UNNAMED, files_of
from harness.shell.git import GitVerb, change_by
from harness.shell.programs import Programs
from harness.shell.reader import read_shell
from harness.shell.words import Command
from harness.spec.allowances import ALLOWANCES, May
from harness.spec.config import DEFAULT_IGNORE
from harness.spec.patterns import Agents, Paths, Places
from harness.toolkit.model import Component

_NOT_IN_THE_REPOSITORY = ("/", "~", "$HOME", "${HOME", "$TMP", "${TMP", "${CLAUDE_PLUGIN_DATA")
WRITING_TOOLS = ("Write", "Edit", "NotebookEdit")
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


def _allowed_by(key: str, *others: str) -> TextAct:
    return TextAct(ALLOWANCES[key].forbidden or ALLOWANCES[key].everything, (key, *others))


WRITE, DELETE, COMMIT, BRANCH, TAG, PUSH = map(_allowed_by, ("write", "delete", "commit", "branch", "tag", "push"))
STAGE = _allowed_by("stage", "commit")


def running(*argv: str) -> TextAct:
    return _allowed_by("run")._replace(argv=argv)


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
            return may.runs(act.argv)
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
            outside = may.outside if is_literal else bool(may.outside)
            return Places.of(ignore).covers(path) or Places.of(outside).covers(path)
        scope = may.removable if act.keys == DELETE.keys else may.write
        if scope and not (is_literal and isinstance(scope, tuple)):
            return True
        return any(
            Paths.of(scope).covers(form) or Paths.of(ignore).matches(form) for form in (path, f"{path.rstrip('/')}/")
        )


def held(subject: Subject) -> Iterator[HeldText]:
    return (HeldText(subject, component) for component in subject.classed if not component.document.problem)


_BY_GIT: dict[GitVerb, TextAct] = {
    "branch": BRANCH,
    "commit": COMMIT,
    "configure": _allowed_by("config"),
    "delete": DELETE,
    "discard": _allowed_by("discard", "commit"),
    "move": TextAct("move HEAD", ("commit",)),
    "push": PUSH,
    "rewrite": _allowed_by("rewrite"),
    "stage": STAGE,
    "stash": TextAct("stash", ("commit",)),
    "switch": TextAct("switch branches", ("branch", "commit")),
    "tag": TAG,
    "write": WRITE,
}


def acts_of(script: str, programs: Programs) -> Iterator[tuple[str, TextAct]]:
    """Each thing that it does, with a few words that name the command."""
    for command in read_shell(script, placeholders=True):
        if command.words:
            yield from ((_label(command.argv), act) for act in _acts(command._replace(redirections=()), programs))
        for redirection in command.redirections:
            if redirection.writes and not (target := redirection.target.text).isdigit():
                yield from ((f"> {target}", act) for act in _on(WRITE, command.path(target)))


def _acts(command: Command, programs: Programs) -> list[TextAct]:
    argv = command.program
    if subcommand := git_subcommand(argv):
        return [_BY_GIT[verb]] if (verb := change_by(subcommand)) else []
    if argv[:3] == ["gh", "pr", "checkout"]:
        return [BRANCH]
    if programs.acts(argv):
        return [running(*argv)]
    # A file that is moved isn't lost, so only where it goes counts.
    uses = (use for use in files_of(command) if use.kind == "write" or (use.kind == "remove" and argv[0] != "mv"))
    return [act for use in uses for act in _on(WRITE if use.kind == "write" else DELETE, use.path)]


def _on(act: TextAct, path: str) -> list[TextAct]:
    path = re.sub(r"^\$\{?CLAUDE_PROJECT_DIR\}?/", "", path)
    if path == UNNAMED and act is WRITE:
        return [act]
    return [] if path.startswith("$") else [act._replace(path=path)]  # a variable could hold any place


def _label(argv: Sequence[str]) -> str:
    if subcommand := git_subcommand(argv):
        return f"git {subcommand[0]}"
    words = re.match(r"\S+(?: [a-z][a-z-]*(?= |$)){0,2}", " ".join(argv))
    return words[0] if words else argv[0]


def pre_approvals(component: Component) -> Iterator[Grant]:
    if component.kind != "agent":
        denied = {(grant.tool, grant.scope) for grant in grants(component, "disallowed-tools")}
        for grant in grants(component, "allowed-tools"):
            if denied.isdisjoint({(grant.tool, ""), (grant.tool, grant.scope)}):
                yield grant


def source_of(agent: Component, tool: str) -> str | None:
    """Why the agent has the tool, if it does."""
    if any(grant.tool == tool for grant in grants(agent, "disallowedTools")):
        return None
    listed = {grant.tool for grant in grants(agent, "tools")}
    if agent.frontmatter.get("tools") is None or "*" in listed:
        return "it has no list of `tools`, and so gets them all"
    if tool in listed:
        return f"its `tools` has {tool}"
    has_memory = agent.frontmatter.get("memory") in ("user", "project", "local")
    return "`memory` adds Write and Edit to its tools" if has_memory and tool in ("Write", "Edit") else None
