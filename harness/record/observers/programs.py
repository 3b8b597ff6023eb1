"""The events of a program: that it ran, and the files that it was given to read."""

import os
import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from harness.evidence.events import Ran
from harness.record.observers.trace import Program
from harness.record.runtimes.transcript import Call
from harness.shell.argv import base_name, git_subcommand, past_wrappers
from harness.shell.files import files_of
from harness.shell.programs import Programs
from harness.shell.reader import read_shell
from harness.shell.words import Command, Word

_NOT_FOUND, _BROKEN_PIPE = 127, 141
_READING_BUILT_INS = ("source", ".", "read", "mapfile", "readarray")
# These take a file's name, and never its content.
_NAME_ONLY = frozenset({
    "[", "basename", "chgrp", "chmod", "chown", "dirname", "du", "echo", "fd", "find", "install", "ln", "ls", "mkdir",
    "mv", "printf", "readlink", "realpath", "rm", "shred", "stat", "tee", "test", "touch", "tree", "truncate", "unlink",
    "which",
})  # fmt: skip
# Their words can be patterns or targets, which the shell's reader knows from files.
_WITH_OTHER_WORDS = ("awk", "cp", "egrep", "fgrep", "grep", "jq", "rg", "sed", "yq")
_GIT_READERS = ("am", "annotate", "apply", "blame", "diff", "grep", "hash-object", "show")
_IN_A_COMMIT = re.compile(r"(?::[0-3]|[^-:][^:]*)?:(?P<path>[^/].*)")
_NAMES_NO_INPUT = re.compile(r"-[oO]|of|--?[\w-]*(out|output|log|report|exclude|ignore|glob|name)(-(file|path|dir))?")


def run_event(program: Program) -> Ran | None:
    """None for what isn't the skill's doing: the probe of the runtime's shell, and the helpers that git starts."""
    if not program.argv or _is_helper_of_git(program):
        return None
    name, *arguments = program.argv
    # One that `| head` cut short never said how it would have ended.
    failed = None if program.status in (None, _BROKEN_PIPE) else program.status != 0
    return Ran(name=name, arguments=tuple(arguments), status=program.status, failed=failed, cut=program.cut)


def files_read(program: Program) -> Iterator[str]:
    """As absolute paths. A wrapper such as `timeout` only hands them on."""
    if not past_wrappers(program.argv):
        words = dict.fromkeys(word for word in _inputs(program.argv) if word in program.files)
        yield from (os.path.join(program.folder, word) for word in words)
        yield from _read_from_git(program)
        if program.stdin and not (
            program.parent and program.parent.stdin == program.stdin and not past_wrappers(program.parent.argv)
        ):
            yield program.stdin


def _read_from_git(program: Program) -> Iterator[str]:
    """In `git show main:app.py`, the path starts at the repository's root unless it begins with `./` or `../`."""
    verb, *words = git_subcommand(program.argv) or [""]
    if verb in ("show", "cat-file") and program.git and program.status in (0, _BROKEN_PIPE):
        for found in filter(None, map(_IN_A_COMMIT.fullmatch, words if {"-e", "-s", "-t"}.isdisjoint(words) else ())):
            is_relative = found["path"].startswith(("./", "../"))
            yield os.path.join(program.folder if is_relative else program.git.worktree, found["path"])


def read_by_the_shell(call: Call) -> Iterator[str]:
    """`source`, `$(<file)` and a loop's input start no program, so only the call's text shows them."""
    for command in read_shell(str(call.input.get("command"))):
        if not command.words or command.argv[0] in _READING_BUILT_INS:
            yield from (use.path for use in files_of(command) if use.kind == "read")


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


def _inputs(argv: tuple[str, ...]) -> Iterator[str]:
    if argv[0] in _WITH_OTHER_WORDS:
        yield from (use.path for use in files_of(Command(tuple(map(Word, argv)))) if use.kind == "read")
    elif argv[0] not in _NAME_ONLY and (argv[0] != "git" or "".join(git_subcommand(argv)[:1]) in _GIT_READERS):
        for previous, word in pairwise(argv):
            option, _, value = word.rpartition("=")
            if not _NAMES_NO_INPUT.fullmatch(option or previous):
                yield from (word, value.removeprefix("@"))
