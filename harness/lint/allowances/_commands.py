"""What shell text does, in the terms of `may`."""

import re
from collections.abc import Iterator, Sequence

from harness.lint.allowances._git import git_act
from harness.lint.allowances._held import BRANCH, DELETE, WRITE, Act, running
from harness.shell.programs import Programs
from harness.shell.reader import git_subcommand, simple_commands

# With the options that make each one change files in place.
_IN_PLACE = {
    "sed": r"-[Enr]*i.*|--in-place.*",
    "perl": r"-[pn0l]*i.*",
    "prettier": "--write|-w",
    "gofmt": "-w",
    "yq": "-i|--inplace",
    **dict.fromkeys(("eslint", "ruff", "stylelint", "markdownlint", "golangci-lint"), "--fix"),
    "rubocop": "-[aA]|--auto-?correct.*",
}
_FORMATTERS = (["black"], ["isort"], ["ruff", "format"], ["cargo", "fmt"], ["go", "fmt"], ["terraform", "fmt"])
_ONLY_LOOKING = re.compile(r"--?(?:check|diff|dry-run|help|version|list).*")
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*\""""
_HEREDOC_BODY = re.compile(r"""(?<!<)<<-?[ \t]*['"]?([A-Za-z_]\w*)['"]?([^\n]*)(?:.*?\n[ \t]*\1(?=\n|$)|.*)""", re.S)
# Quotes, tests, comments and `<placeholders>` come first, so that a `>` in them is passed over.
_REDIRECTION = re.compile(
    rf"{_QUOTED}|\[\[.*?\]\]|\(\(.*?\)\)|(?<!\S)#.*|<[^<>\s][^<>\n]*(?<!\s)>"
    rf"|(?<![=<>-])>[>|]?(?![&(=])[ \t]*(?P<target>{_QUOTED}|[^\s;|&()>]+)"
)
_SUBSTITUTION = re.compile(r"'[^']*'|\$\(([^()]*)\)")


def acts_of(script: str, programs: Programs) -> Iterator[tuple[str, Act]]:
    """Each thing that it does, with a few words that name the command."""
    script = _HEREDOC_BODY.sub(r"\2", script)
    inner = (match[1] for match in _SUBSTITUTION.finditer(script) if match[1])
    for text in (re.sub(r"""(?m)[ \t]#[^'"\n]*$""", "", script), *inner):
        for argv in simple_commands(text):
            yield from ((_label(argv), act) for act in acts_of_command(argv, programs))
    for match in _REDIRECTION.finditer(script):
        if match["target"] and not match["target"].isdigit():
            target = match["target"].strip("'\"")
            yield from ((f"> {target}", act) for act in _on(WRITE, [target]))


def acts_of_command(argv: Sequence[str], programs: Programs) -> list[Act]:
    if argv[:2] in (["uv", "run"], ["poetry", "run"], ["pnpm", "exec"], ["python", "-m"], ["python3", "-m"]):
        return acts_of_command(argv[2:], programs) if argv[2:] else []
    if subcommand := git_subcommand(argv):
        return [act] if (act := git_act(subcommand)) else []
    if list(argv[:3]) == ["gh", "pr", "checkout"]:
        return [BRANCH]
    return [running(*argv)] if programs.acts(argv) else _on_files(argv[0].rpartition("/")[2], argv[1:])


def _on_files(program: str, arguments: Sequence[str]) -> list[Act]:
    before_redirection = re.split(r"\0\d?(?:>|<(?![\w-]+>))", "\0".join(("", *arguments)))[0].split("\0")[1:]
    paths = [word for word in before_redirection if not word.startswith("-")]
    if any(map(_ONLY_LOOKING.fullmatch, arguments)):
        return []
    match program:
        case "rm" | "rmdir" | "unlink" | "shred":
            return _on(DELETE, paths)
        case "touch" | "mkdir" | "tee":
            return _on(WRITE, paths)
        case "cp" | "mv" | "ln" | "chmod" | "truncate":
            return _on(WRITE, paths[-1:])
        case "find" if "-delete" in arguments or re.search(r"-exec(?:dir)? rm\b", " ".join(arguments)):
            return _on(DELETE, paths[:1])
        case "patch":
            return [WRITE]
    in_place = program in _IN_PLACE and any(re.fullmatch(_IN_PLACE[program], word) for word in arguments)
    formats = [program] in _FORMATTERS or [program, *arguments[:1]] in _FORMATTERS
    elsewhere = paths and paths[-1].startswith(("/tmp/", "$TMP"))
    return [WRITE] if (in_place or formats) and not elsewhere else []


def _on(act: Act, paths: Sequence[str]) -> list[Act]:
    inside = (re.sub(r"^\$\{?(?:CLAUDE_PROJECT_DIR|PWD)\}?/", "", path) for path in paths or ["*"])
    # A variable could hold any place.
    return [act._replace(path=path) for path in inside if path[:1] != "$" or re.match(r"\$\{?HOME\b", path)]


def _label(argv: Sequence[str]) -> str:
    if subcommand := git_subcommand(argv):
        return f"git {subcommand[0]}"
    words = re.match(r"\S+(?: [a-z][a-z-]*(?= |$)){0,2}", " ".join(argv))
    return words[0] if words else argv[0]
