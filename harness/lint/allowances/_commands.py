"""What shell text does, in the terms of `may`."""

import re
from collections.abc import Iterator, Sequence

from harness.lint.allowances._held import BRANCH, COMMIT, DELETE, PUSH, STAGE, TAG, WRITE, TextAct, running
from harness.shell.argv import git_subcommand
from harness.shell.files import UNNAMED, files_of
from harness.shell.git_verbs import GitVerb, change_by
from harness.shell.programs import Programs
from harness.shell.reader import read_shell
from harness.shell.words import Command

_BY_GIT: dict[GitVerb, TextAct] = {
    "branch": BRANCH,
    "commit": COMMIT,
    "configure": TextAct("change git's config", ("config",)),
    "delete": DELETE,
    "discard": TextAct("throw away uncommitted work", ("discard", "commit")),
    "move": TextAct("move HEAD", ("commit",)),
    "push": PUSH,
    "rewrite": TextAct("rewrite history", ("rewrite",)),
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
