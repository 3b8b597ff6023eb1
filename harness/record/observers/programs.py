"""The events of a program: that it ran, and what git was asked to read."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise

from harness.evidence.events import Ran
from harness.model.transcript import Call
from harness.record.observers.trace import Opened, Program
from harness.shell.argv import base_name, git_subcommand
from harness.shell.programs import Programs
from harness.shell.reader import read_shell

_NOT_FOUND, _BROKEN_PIPE = 127, 141
_GIT_READERS = ("am", "annotate", "apply", "blame", "diff", "hash-object", "show")
_GITS_OWN = (".git", ".gitattributes", ".gitconfig", ".gitignore")
_IN_A_COMMIT = re.compile(r"(?::[0-3]|[^-:][^:]*)?:(?P<path>[^/].*)")
_PATCH_OPTIONS = {"-p", "-u", "--patch"}


def run_event(program: Program) -> Ran | None:
    """None for what isn't the skill's doing: the probe of the runtime's shell, and the helpers that git starts."""
    if not program.argv or _is_helper_of_git(program):
        return None
    name, *arguments = program.argv
    # One that `| head` cut short never said how it would have ended.
    failed = None if program.status in (None, _BROKEN_PIPE) else program.status != 0
    return Ran(name=name, arguments=tuple(arguments), status=program.status, failed=failed, cut=program.cut)


def is_read(opened: Opened) -> bool:
    """False for a search's looks at git's own files, which tell it what to skip."""
    program = opened.program
    is_search = program.role == "search" or program.argv[:1] in (("git",), ("grep",), ("rg",))
    is_gits = any(part in _GITS_OWN for part in opened.path.split("/"))
    return bool(program.argv) and (opened.is_given or not (is_search and is_gits))


def read_through_git(program: Program, exists: Callable[[str], bool]) -> Iterator[str]:
    """The files whose content git was asked for by name, as absolute paths. It takes most from its own objects."""
    verb, *words = git_subcommand(program.argv) or [""]
    shows_content = verb in _GIT_READERS or (verb == "log" and not _PATCH_OPTIONS.isdisjoint(words))
    given = (word for previous, word in pairwise(["", *words]) if shows_content or previous in ("-F", "--file"))
    yield from filter(exists, (os.path.join(program.folder, word) for word in dict.fromkeys(given)))
    if verb in ("show", "cat-file") and program.git and program.status in (0, _BROKEN_PIPE):
        for found in filter(None, map(_IN_A_COMMIT.fullmatch, words if {"-e", "-s", "-t"}.isdisjoint(words) else ())):
            # In `git show main:app.py`, the path starts at the repository's root unless it begins with `./` or `../`.
            is_relative = found["path"].startswith(("./", "../"))
            yield os.path.join(program.folder if is_relative else program.git.worktree, found["path"])


def tries(call: Call, ran: Collection[str] | None, programs: Programs) -> Iterator[Ran]:
    """What a shell call asked for, and neither the tracer nor a shim could see, because no such program is there.
    `ran` has the names of those that it did start, or is None if programs weren't traced."""
    for command in (command for command in read_shell(str(call.input.get("command"))) if command.words):
        given, *arguments = command.argv
        if (name := base_name(given)) in (ran or ()):
            continue
        passes_the_shim = "/" in given or command.program[0] != name
        is_act = passes_the_shim and programs.acts(command.program)
        if re.search(rf"{re.escape(given)}: (command not found|No such file or directory)$", call.result, re.MULTILINE):
            yield Ran(name=name, arguments=tuple(arguments), status=_NOT_FOUND, failed=True, guessed=True)
        elif is_act and (ran is None or not command.conditional):
            yield Ran(name=name, arguments=tuple(arguments), failed=None, guessed=True)


def _is_helper_of_git(program: Program) -> bool:
    """`git stash` runs `git reset --hard`, which the skill never asked for. What an alias stands for, it did."""
    parent = program.parent
    if parent is None or not parent.argv:
        return False
    if program.argv[0].startswith("git-") and program.argv[0].endswith("-pack"):
        return parent.argv[0] in ("git", "sh")
    is_plumbing = program.argv[0].startswith("git") or program.argv[-1].startswith(("git-receive-", "git-upload-"))
    return is_plumbing and parent.git is not None and not parent.git.name.startswith("_run_")
