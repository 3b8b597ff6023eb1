"""The files that a command reads, writes or removes, as far as its text shows."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from harness.shell.argv import git_subcommand, only_asks
from harness.shell.reader import printed_by
from harness.shell.words import Command

UNNAMED = "*"
"""Stands for files that the text doesn't name, such as those that a formatter finds."""

# Each program's options that take a value, which is no file of its.
_READERS = {
    **dict.fromkeys(("cat", "tac", "nl", "less", "more", "bat", "wc", "diff", "cmp", "strings", "xxd", "od"), ""),
    **dict.fromkeys(("base64", "source", ".", "uniq", "md5sum", "sha256sum", "shasum"), ""),
    **dict.fromkeys(("head", "tail"), "-n -c"),
    **dict.fromkeys(("grep", "egrep", "fgrep", "rg"), "-e -f -A -B -C -m -g -t --glob --type --include --exclude"),
    **dict.fromkeys(("sed", "perl"), "-e -f"),
    **dict.fromkeys(("jq", "yq"), "--indent"),
    "awk": "-F -v -f",
    "cut": "-d -f -c -b",
    "sort": "-k -t -o",
}
_FIRST_IS_CODE = ("grep", "egrep", "fgrep", "rg", "sed", "perl", "awk", "jq", "yq")
_WITH_VALUE = {**_READERS, "truncate": "-s", "touch": "-d -t -r", "mkdir": "-m", "install": "-m -o -g"}
# With the options that make each one change files in place.
_IN_PLACE = {
    "sed": r"-[Enr]*i.*|--in-place.*",
    "perl": r"-[pn0l]*i.*",
    "prettier": "--write|-w",
    "gofmt": "-w",
    "goimports": "-w",
    "yq": "-i|--inplace",
    **dict.fromkeys(("eslint", "ruff", "stylelint", "markdownlint", "golangci-lint"), "--fix"),
    "rubocop": "-[aA]|--auto-?correct.*",
}
_FORMATTERS = (["black"], ["isort"], ["ruff", "format"], ["cargo", "fmt"], ["go", "fmt"], ["terraform", "fmt"])
_ONLY_LOOKING = re.compile(r"--?(?:check|diff|dry-run|list).*")
_OUTPUT_OPTIONS = {"curl": ("-o", "--output"), "wget": ("-O", "--output-document"), "sort": ("-o",)}
_ON_FILES = {
    *(*_WITH_VALUE, *_IN_PLACE, *_OUTPUT_OPTIONS, *(formatter[0] for formatter in _FORMATTERS)),
    *("rm", "rmdir", "unlink", "shred", "tee", "cp", "mv", "ln", "chmod", "dd", "find", "git", "patch"),
}


class FileUse(NamedTuple):
    kind: Literal["read", "write", "remove"]
    path: str
    """As `Command.folder` is. It can hold a glob or an unknown variable, or end in UNNAMED."""
    text: str | None = None
    """What is written, where that shows."""
    redirected: bool = False


def files_of(command: Command) -> Iterator[FileUse]:
    if command.words and (argv := command.program)[0] in _ON_FILES and not only_asks(argv):
        for use in _by_program(argv[0], argv[1:], command.input):
            if use.path != "-" and not use.path.startswith(("/dev/", "<(")):
                yield use._replace(path=command.path(UNNAMED if use.path == "{}" else use.path))
    for redirection in command.redirections:
        path = command.path(redirection.target.text)
        if redirection.writes:
            yield FileUse("write", path, printed_by(command), redirected=True)
        else:
            yield FileUse("read", path, redirected=True)


def _by_program(program: str, arguments: Sequence[str], given: str | None) -> Iterator[FileUse]:
    if program == "git":
        name, *rest = git_subcommand([program, *arguments]) or [""]
        if name in ("rm", "mv") and {"--cached", "-n", "-C"}.isdisjoint(arguments):
            yield from _by_program(name, rest, None)
        return
    paths = _operands(program, arguments)
    if program in _READERS and program != "perl":
        yield from (FileUse("read", path) for path in paths)
    if any(map(_ONLY_LOOKING.fullmatch, arguments)):
        return
    match program:
        case "rm" | "rmdir" | "unlink" | "shred":
            yield from (FileUse("remove", path) for path in paths or [UNNAMED])
        case "touch" | "mkdir" | "truncate":
            yield from (FileUse("write", path) for path in paths or [UNNAMED])
        case "tee":
            yield from (FileUse("write", path, given) for path in paths)
        case "cp" | "mv" | "ln" | "install":
            yield from _copied(program, paths or [UNNAMED])
        case "chmod":
            yield from (FileUse("write", path) for path in paths[1:] or paths or [UNNAMED])
        case "dd":
            yield from (FileUse("write", word[3:]) for word in arguments if word.startswith("of="))
        case "find" if "-delete" in arguments:
            yield FileUse("remove", posixpath.join(paths[0] if paths else "", UNNAMED))
        case "patch":
            yield FileUse("write", UNNAMED)
        case _:
            yield from (FileUse("write", path) for path in _changed(program, arguments, paths))


def _copied(program: str, paths: Sequence[str]) -> Iterator[FileUse]:
    *sources, target = paths
    into_folder = len(sources) > 1 or target.endswith("/") or target in (".", "..", "~", "/tmp")
    for source in sources:
        if program != "ln":
            yield FileUse("remove" if program == "mv" else "read", source)
        yield FileUse("write", posixpath.join(target, posixpath.basename(source)) if into_folder else target)
    if not sources:
        yield FileUse("write", target)


def _changed(program: str, arguments: Sequence[str], paths: list[str]) -> list[str]:
    if options := _OUTPUT_OPTIONS.get(program):
        return [arguments[at + 1] for at, word in enumerate(arguments[:-1]) if word in options]
    in_place = program in _IN_PLACE and any(re.fullmatch(_IN_PLACE[program], word) for word in arguments)
    if not in_place and [program] not in _FORMATTERS and [program, *arguments[:1]] not in _FORMATTERS:
        return []
    named = paths if program in _FIRST_IS_CODE else [path for path in paths if re.search(r"[./]", path)]
    return [UNNAMED if path in (".", "./...") else path for path in named] or [UNNAMED]


def _operands(program: str, arguments: Sequence[str]) -> list[str]:
    found: list[str] = []
    words, with_value = iter(arguments), _WITH_VALUE.get(program, "").split()
    needs_code = program in _FIRST_IS_CODE
    for word in words:
        if word == "--":
            found += words
        elif word in with_value or (program in ("sed", "perl") and re.fullmatch(r"-[a-zA-Z0]+e", word)):
            next(words, None)
            needs_code &= word[-1] not in "ef" or word.startswith("--")
        elif program == "jq" and word in ("--arg", "--argjson"):
            next(words, None), next(words, None)
        elif word and not word.startswith("-"):
            found.append(word)
    return found[needs_code:]
