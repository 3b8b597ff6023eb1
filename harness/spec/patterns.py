"""Lists of patterns. In each, `!` starts an exception, and the last pattern that fits decides."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property
from ipaddress import ip_address
from typing import Generic, NamedTuple, Self, TypeVar
from urllib.parse import urlsplit

from msgspec import UnsetType

from harness.shell.argv import runs, words_of
from harness.spec.yamlfile import Misfit

S = TypeVar("S")
Written = bool | str | tuple[str, ...] | UnsetType | None
"""A list as a key holds it. `true` is everything, and `false` or no value is nothing."""

_WILD = re.compile(r"[*?[\\]")
_BRACES = re.compile(r"(?<![$\\])\{[^{}]*,[^{}]*\}")
_HOST = re.compile(r"(?:(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])(?::\d{1,5})?")
_BRANCH_PREFIX = re.compile(r"^(refs/(heads|tags|remotes/origin)|(remotes/)?origin)/")
_BUILT_INTO_THE_SHELL = ("alias", "cd", "echo", "eval", "export", "popd", "printf", "pushd", "set", "source", "unset")
_NO_GLOB = "A pattern is a glob of one name, and no regular expression. Give several as a list, as in `[a, b]`."
_PLACES = ("~/", "$TMPDIR/", "$TOOLKIT/", "../")


class ListEntry(NamedTuple):
    pattern: str
    """In its one spelling."""
    is_exception: bool
    written: str
    """As the user wrote it, less the `!`."""


class Patterns(Generic[S]):
    """One list. A subclass says how a single pattern is spelt, and what it fits."""

    def __init__(self, written: Iterable[str]) -> None:
        self.written = tuple(written)
        self.entries = [
            ListEntry(self._respelt(own := text.removeprefix("!")), own != text, own) for text in self.written
        ]

    @classmethod
    @cache
    def of(cls, value: Written) -> Self:
        if isinstance(value, tuple):
            return cls(value)
        return cls([value] if isinstance(value, str) else ["*"] if value is True else [])

    @classmethod
    def require(cls, key: str, value: Written, *, adds_to_another: bool = False) -> None:
        """Refuses a pattern that can never match. A list that `adds_to_another` may hold only exceptions."""
        if not value and value != "":
            return
        patterns = cls.of(value)
        for entry, text in zip(patterns.entries, patterns.written, strict=True):
            if not entry.written.strip():
                raise Misfit(key, f"`{key}` has an empty pattern, which matches nothing. Remove it, or write `*`.")
            if entry.is_exception and entry.written[0] in " !":
                raise Misfit(key, f"`{text}` under `{key}` can never match. Write `!{entry.written.lstrip(' !')}`.")
            if fault := patterns._fault(entry.pattern):
                raise Misfit(key, f"`{text}` under `{key}` can never match. {fault}")
        if not patterns.included and not adds_to_another:
            form = f"{key}: ['*', '{patterns.written[0]}']"
            raise Misfit(key, f"`{key}` has only exceptions, so it matches nothing. Write `{form}`.")

    @property
    def included(self) -> list[str]:
        """The patterns that are no exceptions."""
        return [entry.pattern for entry in self.entries if not entry.is_exception]

    def matches(self, *forms: S) -> bool:
        """Whether the list takes in one thing, which may be known in several forms."""
        for entry in reversed(self.entries):
            for form in forms:
                if self._fits(entry.pattern, form):
                    return not entry.is_exception
        return False

    def parts(self) -> Iterator[Self]:
        """Each pattern that is no exception, with the exceptions after it. Together they match what the list does."""
        for at, entry in enumerate(self.entries):
            if not entry.is_exception:
                yield type(self)([entry.written, *(text for text in self.written[at:] if text.startswith("!"))])

    def is_wider_than(self, other: Self) -> bool:
        """Whether it may match something that `other` doesn't. False only where that is certain."""
        return bool(self.beyond(other))

    def beyond(self, other: Self) -> list[str]:
        """The patterns that widen it beyond `other`: its own new ones, and exceptions of `other` that it lost."""
        found: list[str] = []
        for at, own in enumerate(self.entries if self.written != other.written else ()):
            taken_out = [entry.pattern for entry in self.entries[at:] if entry.is_exception]
            if own.is_exception or any(self._contains(exception, own.pattern) for exception in taken_out):
                continue
            lost: list[str] = []
            for theirs in reversed(other.entries):
                if not theirs.is_exception and self._contains(theirs.pattern, own.pattern):
                    break
                is_kept = any(self._contains(exception, theirs.pattern) for exception in taken_out)
                if theirs.is_exception and not is_kept and not self._are_apart(theirs.pattern, own.pattern):
                    lost.insert(0, theirs.written)
            else:
                lost = [own.written]
            found += lost
        return list(dict.fromkeys(found))

    def _respelt(self, pattern: str) -> str:
        return pattern.strip()

    def _fits(self, pattern: str, subject: S) -> bool:
        raise NotImplementedError

    def _fault(self, pattern: str) -> str | None:
        """Why it can never match."""
        return "Braces aren't expanded, so write one pattern for each." if _BRACES.search(pattern) else None

    def _contains(self, wide: str, narrow: str) -> bool:
        """Whether `wide` surely fits all that `narrow` fits."""
        return wide in ("*", narrow)

    def _are_apart(self, one: str, other: str) -> bool:
        """Whether surely nothing fits both."""
        return False


class Globs(Patterns[str]):
    """Globs of a whole name."""

    def matches(self, *forms: str) -> bool:
        return super().matches(*forms) if self._plain is None else not self._plain.isdisjoint(map(self._respelt, forms))

    @cached_property
    def _plain(self) -> frozenset[str] | None:
        """A list of plain names is looked up, as `exempt` may have thousands."""
        is_plain = not any(entry.is_exception or _WILD.search(entry.pattern) for entry in self.entries)
        return frozenset(self.included) if is_plain else None

    def _fits(self, pattern: str, subject: str) -> bool:
        # A name such as `[x]` fits itself.
        return (name := self._respelt(subject)) == pattern or fnmatchcase(name, pattern)

    def _contains(self, wide: str, narrow: str) -> bool:
        if not _WILD.search(narrow):
            return self._fits(wide, narrow)
        return wide == narrow or (wide.endswith("*") and not _WILD.search(wide[:-1]) and narrow.startswith(wide[:-1]))

    def _are_apart(self, one: str, other: str) -> bool:
        return any(not _WILD.search(name) and not self._fits(glob, name) for name, glob in ((one, other), (other, one)))


class Tools(Globs):
    """Tools, or the events of hooks. As in a permission rule, `mcp__tracker` is each tool of that server."""

    def _respelt(self, pattern: str) -> str:
        return re.sub(r"^mcp__(?:(?!__)[\w-])+$", r"\g<0>__*", pattern.strip())

    def _fault(self, pattern: str) -> str | None:
        if re.match(r"\w+\(", pattern):
            return "Give the tool's name alone, and search its input with `has`."
        return super()._fault(pattern) or (_NO_GLOB if re.search(r"[|,.`\s]|^\^", pattern) else None)


class CaselessGlobs(Globs):
    """Names in any letter case, as git reads the keys of its config."""

    def _respelt(self, pattern: str) -> str:
        return pattern.strip().lower()


class GitHooks(CaselessGlobs):
    def _respelt(self, pattern: str) -> str:
        return super()._respelt(pattern).removeprefix("./").removeprefix(".git/hooks/")


class Branches(Globs):
    """`origin/main` and `refs/heads/main` are `main`."""

    def _respelt(self, pattern: str) -> str:
        return _BRANCH_PREFIX.sub("", pattern.strip())

    def _fault(self, pattern: str) -> str | None:
        if not pattern or pattern.endswith("/"):
            return f"A pattern must fit a branch's whole name, as `{pattern}*` does."
        if re.search(r"[\s~:\\]|(?<!\[)\^|\.\.|//|^[/.]", pattern):
            return "Git allows no such branch. Write the name alone, as in `main` or `release/*`."
        return super()._fault(pattern) or (_NO_GLOB if re.search(r"[|,`]", pattern) else None)


class Agents(Patterns[str]):
    """Agents or skills, with or without their plugin's prefix."""

    def _respelt(self, pattern: str) -> str:
        return pattern.strip().lstrip("/").removeprefix("@agent-").lower().replace("_", "-")

    def _fits(self, pattern: str, subject: str) -> bool:
        name = self._respelt(subject)
        # Only a pattern with a colon is about the prefix, or `review*` would fit every agent of `review-kit`.
        parts = name.split(":")
        forms = [":".join(parts[start:]) for start in range(len(parts))] if ":" in pattern else parts[-1:]
        return same_agent(name, pattern) or any(fnmatchcase(form, pattern) for form in forms)

    def _contains(self, wide: str, narrow: str) -> bool:
        if _WILD.search(narrow):
            return wide in ("*", narrow)
        # A bare name also fits the agents of every plugin, which one with a prefix doesn't.
        return wide == narrow or (":" not in wide and self._fits(wide, narrow.rpartition(":")[2]))


class Paths(Patterns[str]):
    """Paths of the repository, in the syntax of .gitignore. A folder's path ends in a slash."""

    def matches(self, *forms: str) -> bool:
        return any(map(self._sieve.search, forms)) and super().matches(*forms)

    @cached_property
    def _sieve(self) -> re.Pattern[str]:
        """Finds a plain part of any pattern. Most paths have none, which spares trying each pattern in turn."""
        parts = (re.split(r"[*?/\s]", re.split(r"[\[\\]", pattern)[0]) for pattern in self.included)
        return re.compile("|".join(re.escape(max(own, key=len)) for own in parts))

    def covers(self, *forms: str) -> bool:
        """As `matches`, but a folder is also covered when what it could hold is."""
        return self.matches(*forms) or (forms[0].endswith("/") and self.matches(*(f"{form}*" for form in forms)))

    def _respelt(self, pattern: str) -> str:
        pattern = re.sub(r"^(\$HOME|\$\{HOME\}|~|/sandbox/home)(/|$)", "~/", pattern.lstrip())
        pattern = re.sub(r"^/sandbox/repo/(?=.)", "/", pattern)
        pattern = re.sub(r"^\$\{?(TMPDIR|TOOLKIT)\}?(/|$)", r"$\1/", pattern)
        pattern = re.sub(r"/(\.?/)+", "/", pattern).removeprefix("./")
        return "*" if pattern in ("", ".") else re.sub(r"^(?=[#!])", r"\\", pattern)

    def _fits(self, pattern: str, subject: str) -> bool:
        # Web frameworks name folders so, as in `app/[id]/`.
        forms = (pattern, re.sub(r"(?<!\\)[][]", r"\\\g<0>", pattern)) if "[" in pattern else (pattern,)
        return any(fits(subject) for fits in map(_path_matcher, forms) if fits)

    def _fault(self, pattern: str) -> str | None:
        if pattern.startswith(_PLACES):
            return "This key is for paths in the repository. What a run may leave elsewhere goes under `may.outside`."
        return self._fault_in_syntax(pattern)

    def _fault_in_syntax(self, pattern: str) -> str | None:
        if ".." in pattern.split("/"):
            return "Write the path without `..`."
        if re.search(r"(?<!\\)\\\w", pattern):
            return "Separate folders with `/`."
        if re.search(r"(?<!\\)[|`]|^\^|\.\*\\\.|\w\$$|(\.\w+|/), ", pattern):
            return _NO_GLOB
        if re.match(r"\$\{?[A-Z_]{2,}\}?/", pattern) and not pattern.startswith(_PLACES):
            return "The only variables in a path are `$HOME`, `$TMPDIR` and `$TOOLKIT`."
        return super()._fault(pattern) if _path_matcher(pattern) else "Paths have the syntax of .gitignore."

    def _contains(self, wide: str, narrow: str) -> bool:
        if wide in ("*", "**", narrow):
            return True
        is_anchored, is_wide_anchored = ("/" in pattern.rstrip("/") for pattern in (narrow, wide))
        # What fits a folder fits all below it, so the plain folders before a wildcard are enough.
        start = narrow[: narrow.rfind("/", 0, wild.start()) + 1] if (wild := _WILD.search(narrow)) else narrow.rstrip()
        return bool(start.strip("/")) and (is_anchored or not is_wide_anchored) and self._fits(wide, start)


class Places(Paths):
    """Paths anywhere in a run's world. `/tmp/` is the temporary folder, and `../` is beside the repository."""

    def _respelt(self, pattern: str) -> str:
        return re.sub(r"^\.\./", "/sandbox/", re.sub(r"^/tmp(/|$)", "$TMPDIR/", super()._respelt(pattern)))

    def _fault(self, pattern: str) -> str | None:
        return self._fault_in_syntax(pattern)


class Commands(Patterns[Sequence[str]]):
    """A program with its first words, and any of its options."""

    def _respelt(self, pattern: str) -> str:
        return pattern.strip().removesuffix(":*").removesuffix(" *")

    def _fits(self, pattern: str, subject: Sequence[str]) -> bool:
        return runs(pattern, subject)

    def _fault(self, pattern: str) -> str | None:
        bare = re.sub(r"'[^']*'|\"[^\"]*\"", "''", pattern)
        if re.search(r"\||&&|;$|; |, |(^| )\d?>", bare) or _BRACES.search(bare):
            return "A pattern is held against one program at a time, so write one for each."
        if re.search(r"<\w.*>|\.\*-|`", bare):
            return "Write `*` for any word, and search the arguments with `has`."
        if re.match(r"[-^]|\$ |\w+[=(]|$", pattern):
            return "Start with the program's name, as in `git push --force`."
        if (program := words_of(pattern)[0]) in _BUILT_INTO_THE_SHELL:
            return f"`{program}` is built into the shell. To search commands, write `{{tool: Bash, has: ...}}`."
        return None

    def _contains(self, wide: str, narrow: str) -> bool:
        start, words = words_of(wide), words_of(narrow)
        is_start = start[0] in ("*", words[0]) and start[1:] == words[1 : len(start)]
        return wide == narrow or (is_start and runs(wide, words))


class Hosts(Patterns[tuple[str, int]]):
    """Hosts, each for one port or for all."""

    def __bool__(self) -> bool:
        return bool(self.included)

    def names(self, host: str) -> bool:
        return any(urlsplit(f"//{pattern}").hostname == host for pattern in self.included)

    def _respelt(self, pattern: str) -> str:
        return pattern.lower()

    def _fits(self, pattern: str, subject: tuple[str, int]) -> bool:
        (host, port), place = subject, urlsplit(f"//{pattern}")
        name = place.hostname or ""
        if place.port not in (None, port):
            return False
        if ":" in host or host.replace(".", "").isdigit():
            # These are connected to with no look-up, so no pattern may stand for one, nor a spelling such as 127.1.
            with suppress(ValueError):
                return ip_address(host) == ip_address(name)
            return False
        # A final dot names the same host, and must not get round an exception.
        return fnmatchcase(host.removesuffix("."), name)

    def _fault(self, pattern: str) -> str | None:
        with suppress(ValueError):
            if _HOST.fullmatch(pattern) and urlsplit(f"//{pattern}").port != 0:
                return None
        return "It is not a host. Write `example.com` or `*.example.com:8443`."

    def _contains(self, wide: str, narrow: str) -> bool:
        place = urlsplit(f"//{narrow}")
        return wide == narrow or self._fits(wide, (place.hostname or "", place.port or 0))


def loosely(agent_type: str) -> str:
    """The Agent tool matches a type in any case, and with any separators."""
    return agent_type.lower().replace("-", "").replace("_", "").replace(" ", "")


def same_agent(name: str, other: str) -> bool:
    """As loosely as the runtime matches. A bare name stands for one with a plugin's prefix and its subfolders."""
    name, other = loosely(name), loosely(other)
    return name == other or name.endswith(f":{other}") or other.endswith(f":{name}")


@cache
def _path_matcher(pattern: str) -> Callable[[str], bool] | None:
    """None for bad syntax. One at a time, as in a whole .gitignore `*` outranks a later `!tests/`."""
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):
        return None
    own = next((each for each in spec.patterns if each.include), None)
    return None if own is None else lambda path: own.match_file(path.removeprefix("/").removeprefix("./")) is not None
