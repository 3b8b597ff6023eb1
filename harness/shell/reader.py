"""Reads shell text far enough to tell which programs it would start."""

import re
import shlex
from collections.abc import Iterator, Sequence

_OPERATORS = "();&|\n`"
_PREFIXES = frozenset({
    "!", "{", "if", "then", "elif", "else", "while", "until", "do",
    "command", "env", "exec", "nice", "nohup", "npx", "sudo", "time", "timeout", "uvx", "xargs",
})  # fmt: skip
_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_HEREDOC = re.compile(r"(<<-?\s*['\"]?(\w+)['\"]?[^\n]*)\n.*?\n\s*\2(?=\n|$)", re.DOTALL)


def simple_commands(text: str) -> Iterator[list[str]]:
    """Each command's words, less leading assignments, keywords and wrappers. It evaluates nothing."""
    text = re.sub(r"(?m)^\s*#.*$", "", _HEREDOC.sub(r"\1", text.replace("\\\n", " ")))
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:
        tokens = re.findall(r"[();&|\n`]|[^\s();&|`]+", text)  # an unclosed quote
    words: list[str] = []
    for token in (*tokens, ";"):
        if not token or token.strip(_OPERATORS):
            words.append(token)
        else:
            yield from _unwrapped(words)
            words = []


def git_subcommand(argv: Sequence[str]) -> list[str]:
    """`git -C x push origin` gives `push origin`. Another program gives nothing."""
    if not argv or argv[0].rpartition("/")[2] != "git":
        return []
    rest = list(argv[1:])
    while rest and rest[0].startswith("-"):
        rest = rest[2:] if rest[0] in _GIT_OPTIONS_WITH_VALUE else rest[1:]
    return rest


def _unwrapped(words: list[str]) -> Iterator[list[str]]:
    if words[:2] in (["command", "-v"], ["command", "-V"]):
        return
    while words and (words[0] in _PREFIXES or re.fullmatch(r"\w+=.*|-\S*|[\d.]+[smh]?", words[0], re.DOTALL)):
        words = words[1:]
    if len(words) > 2 and words[0] in ("sh", "bash", "zsh") and re.fullmatch(r"-\w*c", words[1]):
        yield from simple_commands(words[2])
    elif words:
        yield words
