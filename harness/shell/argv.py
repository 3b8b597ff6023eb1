"""Which program an argv starts, and whether it fits a pattern such as `git commit`."""

import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice, pairwise, product, takewhile
from posixpath import basename

from harness.shell.options import (
    GIT_OPTIONS_WITH_VALUE,
    TAKE_A_LIST,
    Arguments,
    asks_to_list,
    command_of,
    implied,
    read_arguments,
    unaliased,
)

# Each wrapper starts the command that follows it. These are its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("builtin", "command", "nohup", "setsid", "caffeinate", "chronic", "unbuffer"), ""),
    **dict.fromkeys(("sudo", "doas"), "-u -g -h -p -C -D -R -T -U --user --group"),
    **dict.fromkeys(("timeout", "gtimeout"), "-s -k --signal --kill-after"),
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "nice": "-n --adjustment",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "xargs": "-a -d -E -I -L -n -P -s --max-args --max-procs --delimiter",
}
_UV_OPTIONS = (
    "-p -w --python --with --with-requirements --from --project --directory --package --extra --group --env-file"
)
_NODE_OPTIONS = "-p -w -C -F --package --workspace --prefix --filter --dir --cwd"
# A runner finds a program and starts it, often within its own process.
_RUNNERS = {
    **dict.fromkeys(("uvx", "uv run", "uv tool run"), _UV_OPTIONS),
    **dict.fromkeys(("npx", "pnpx", "bunx", "bun x", "npm exec", "npm x", "pnpm exec", "pnpm dlx"), _NODE_OPTIONS),
    **dict.fromkeys(("yarn exec", "yarn dlx", "yarn run", "bun run"), _NODE_OPTIONS),
    **dict.fromkeys(("poetry run", "pdm run", "hatch run", "pipenv run", "rye run", "pixi run"), "-C -e"),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), "-n -p --name --prefix"),
    **dict.fromkeys(("bundle exec", "composer exec", "go tool", "mise exec", "mise x"), ""),
    **dict.fromkeys(("sh", "bash", "zsh", "dash"), "-o -O"),
    **dict.fromkeys(("node", "ruby", "perl", "php", "tsx", "deno run"), "-r -I --require --import"),
    "python": "-W -X",
    "coverage run": "--source --rcfile --omit --include",
    "pipx run": "--spec --python",
}
_RUNNER_NAMES = frozenset(runner.split()[0] for runner in _RUNNERS)
# These run a package's program for a word that they don't know, as in `yarn jest`.
_RUN_ANY_WORD = ("yarn", "pnpm", "bun")
_OWN_VERBS = frozenset({
    "add", "audit", "config", "env", "info", "init", "install", "link", "list", "ls", "patch", "publish", "remove",
    "rm", "run", "test", "unlink", "update", "version", "why",
})  # fmt: skip
_INTERPRETERS = frozenset({"sh", "bash", "zsh", "dash", "node", "ruby", "perl", "php", "python"})
_CODE_FOLLOWS = re.compile(r"-[a-zA-Z]*c|-|--(eval|print|check)")
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*|py")
_KNOWN_OPTION_WITH_VALUE = re.compile(
    r"-[RCnfwH]|--(repo|prefix|namespace|(kube-)?context|kubeconfig|registry|profile|region|project|filter|"
    r"workspace|cwd|dir(ectory)?|config|host(name)?|file(name)?|userconfig|loglevel|output|manifest-path|endpoint-url)"
)
_HOME = re.compile(r"^(\$HOME|\$\{HOME\}|/sandbox/home)(?=/|$)")
_ROOT = re.compile(r"^(/sandbox/repo|\$\{?CLAUDE_(SKILL_DIR|PLUGIN_ROOT|PROJECT_DIR)\}?)(?=/|$)")
_IN_THE_TOOLKIT = re.compile(r"/sandbox/toolkit/|(^|/)\.claude/skills/")
_ANY_OPTION = re.compile(r"-[^=]+")
_TAKES_TEXT = re.compile(r"-[a-z]*m|-[bk]|--(message|title|body|notes|subject|data(-\w+)?|grep|regexp)")
_ASKING = frozenset({"help", "-h", "-help", "--help", "version", "-v", "-V", "-VV", "-version", "--version"})
# Programs in which `-h` means something else, and those in which `-v` alone asks for the version.
_H_IS_NO_HELP = frozenset({
    "chgrp", "chmod", "chown", "df", "du", "free", "grep", "ln", "ls", "mysql", "psql", "redis-cli", "rsync", "sort",
    "shutdown", "tar", "touch", "tree",
})  # fmt: skip
_V_IS_VERSION = frozenset({
    "bun", "docker", "eslint", "git", "make", "mvn", "gradle", "node", "npm", "npx", "perl", "php", "pnpm", "podman",
    "prettier", "ruby", "terraform", "tsc", "vercel", "vitest", "yarn",
})  # fmt: skip
_WITH_CONTAINERS = ("docker", "docker-compose", "podman", "kubectl")
# Each of their words is a goal of its own, so `mvn clean deploy` is a `mvn deploy`.
_WITH_GOALS = ("gradle", "gradlew", "make", "mvn", "mvnw")
SAME_PROGRAM = {"gradlew": "gradle", "mvnw": "mvn"}
# Their words are data, so `rm version` asks for nothing.
_WITHOUT_VERBS = frozenset(
    {"cat", "cd", "echo", "grep", "ls", "mkdir", "mv", "cp", "printf", "rg", "rm", "touch", "ssh"}
)


def runs(pattern: str, argv: Sequence[str]) -> bool:
    """Whether this is a run of what the pattern names: `pytest` fits `uv run python -m pytest -x`."""
    found = layers(argv)
    if base_name(found[-1][0]) in _RUN_ANY_WORD and (tool := found[-1][_past_options(found[-1], 1, _NODE_OPTIONS) :]):
        found += [] if tool[0] in _OWN_VERBS else [tool]
    wanted = words_of(pattern)
    pairs = [(wanted, tuple(layer)) for layer in found]
    pairs += [(unaliased(wanted), unaliased(layer)) for _, layer in pairs]
    if wanted[0].rstrip("3") in _INTERPRETERS and wanted[1:] and base_name(wanted[1]) == argv[0]:
        pairs.append((wanted[1:], tuple(argv)))  # a script that starts by its `#!` line is recorded under its own name
    if not any(fits(*pair) for pair in dict.fromkeys(pairs)):
        return False
    return not only_asks(found[-1]) or only_asks(wanted)


def fits(pattern: Sequence[str], argv: Sequence[str]) -> bool:
    """The words of `gh issue` and of `gh * create` both fit `gh -R a/b issue create --title x`."""
    first, *rest = pattern
    name = base_name(argv[0])
    names = (name, "python", "python3") if _PYTHON.fullmatch(name) else (name, SAME_PROGRAM.get(name, name))
    if not any(_word_fits(each, base_name(first)) for each in names):
        return False
    if not rest:
        return True
    command = command_of(name, argv[1:])
    if command and "--" in rest[:-1]:  # `git checkout -- .` is about the path, which needs no `--`
        rest.remove("--")
    wanted = [read_arguments(command, rest, greedy=greedy) for greedy in (False, True)]
    given = [implied(command, read_arguments(command, argv[1:], greedy=greedy)) for greedy in (False, True)]
    if asks_to_list(command, given[0]) and not _names_a_listing(command, wanted[0]):
        return False
    if not command:
        given = [Arguments(given[1].options, words) for words in readings(argv)] or given
    if starts_with(argv[1:], rest) or any(_has_all(command, *pair) for pair in product(given, wanted)):
        return True
    # A wildcard may also span words, as in `curl *example.com*`. `gh * create` must not reach into a comment's text.
    spans = first != "*" and not (name == "gh" and "*" in rest)
    return spans and fnmatchcase(" ".join(argv[1:]), f"{' '.join(rest).removesuffix('*')} *")


@lru_cache(maxsize=1024)
def words_of(pattern: str) -> tuple[str, ...]:
    """The words of a pattern, of which quotes make one."""
    pattern = pattern.removesuffix(":*").removesuffix(" *")
    try:
        return tuple(shlex.split(pattern)) or ("",)
    except ValueError:
        return tuple(pattern.split())


def _names_a_listing(command: str, wanted: Arguments) -> bool:
    """`git stash` is about making a stash. `git stash list` names the listing, and plain `git` takes in all."""
    if wanted.operands[:1] != command.split()[1:2] or asks_to_list(command, wanted):
        return True
    return bool(wanted.options) and command != "git config" and asks_to_list(command, implied(command, wanted))


def _has_all(command: str, given: Arguments, wanted: Arguments) -> bool:
    operands = iter(given.operands)
    for at, operand in enumerate(wanted.operands):
        may_skip = command in TAKE_A_LIST and at >= command.count(" ")
        if not any(_operand_fits(own, operand) for own in (operands if may_skip else islice(operands, 1))):
            return False
    return all(
        any(_word_fits(own, name) and (value is None or _word_fits(has or "", value)) for own, has in given.options)
        for name, value in wanted.options
    )


def _operand_fits(word: str, pattern: str) -> bool:
    """A skill names its own files from its folder, or from the toolkit's root."""
    wanted = _as_path(pattern)
    return _word_fits(_as_path(word), wanted) or bool(_IN_THE_TOOLKIT.search(word) and word.endswith(f"/{wanted}"))


def _as_path(word: str) -> str:
    """`./build/` and `/sandbox/repo/build` are `build`, and `$HOME/x` is `~/x`."""
    word = _ROOT.sub(".", _HOME.sub("~", word))
    return word.removeprefix("./").removesuffix("/") or word[:1]


def only_asks(argv: Sequence[str]) -> bool:
    """Whether it only asks for the program's help or version."""
    if _ASKING.isdisjoint(argv):
        return False
    name, arguments = base_name(argv[0]), list(argv[1:])
    if name not in _WITHOUT_VERBS and (arguments[:1] == ["help"] or arguments == ["version"]):
        return True
    if arguments in (["-V"], ["-VV"], ["-version"]) or (arguments == ["-v"] and name in _V_IS_VERSION):
        return True
    options = [word for previous, word in pairwise(own_words(argv)) if not _TAKES_TEXT.fullmatch(previous)]
    if "--help" in options or "-help" in options or "--version" in (*options[:1], *options[-1:]):
        return True
    return options[-1:] == ["-h"] and name not in _H_IS_NO_HELP


def own_words(argv: Sequence[str]) -> Sequence[str]:
    """Less those that it hands to another program, as `ssh host` does with `df -h`."""
    name = base_name(argv[0])
    verbs = [at for at, word in enumerate(argv) if word in ("exec", "run") and name in _WITH_CONTAINERS]
    if name == "ssh" or verbs:
        return argv[: _past_options(argv, verbs[0] + 1 if verbs else 1, "") + 1]
    return argv[: argv.index("--")] if "--" in argv and name not in ("npm", "pnpm", "yarn") else argv


def layers(argv: Sequence[str]) -> list[list[str]]:
    """The argv, and then what each runner in it starts."""
    found = [list(argv)]
    while inner := _started_by_runner(found[-1]):
        found.append(inner[past_wrappers(inner) :] or inner)
    return found


def innermost(argv: Sequence[str]) -> list[str]:
    name, *arguments = layers(argv)[-1]
    return [base_name(name), *arguments]


def with_script(argv: Sequence[str], path: str) -> Sequence[str]:
    """`bash < deploy.sh` is `bash deploy.sh`. `path` is the file on its input, if there is one."""
    if not path or base_name(argv[0]).rstrip("0123456789.") not in _INTERPRETERS or only_asks(argv):
        return argv
    own = list(takewhile(lambda word: word not in ("-", "-s"), argv))
    return (*own, path, *argv[len(own) + 1 :]) if _started_by_runner([*own, path]) == [path] else argv


@lru_cache(maxsize=1024)
def base_name(program: str) -> str:
    """`./node_modules/.bin/vercel` and `vercel@latest` are both `vercel`."""
    return basename(program).partition("@")[0].removesuffix(".exe") or program


def past_wrappers(argv: Sequence[str]) -> int:
    """Where the command begins in `env A=1 timeout 5 make`."""
    at = 0
    while at < len(argv) and (name := base_name(argv[at])) in _WRAPPERS:
        start = _past_options(argv, at + 1, _WRAPPERS[name]) + name.endswith("timeout")
        while start < len(argv) and re.match(r"\w+=", argv[start]):
            start += 1
        if start >= len(argv) or (name == "command" and argv[at + 1] in ("-v", "-V")):
            break
        at = start
    return at


def git_subcommand(argv: Sequence[str]) -> list[str]:
    """`git -C x push origin` gives `push origin`. Another program gives nothing."""
    if not argv or base_name(argv[0]) != "git":
        return []
    return list(argv[_past_options(argv, 1, GIT_OPTIONS_WITH_VALUE) :])


def readings(argv: Sequence[str]) -> Iterator[list[str]]:
    """The words after the program, less options. An unknown option may take a value or not, so both are read."""
    if subcommand := git_subcommand(argv):
        yield [word for previous, word in pairwise(["", *subcommand]) if word[:1] != "-" and previous != "-m"]
        return
    pairs = [(previous, word) for previous, word in pairwise(argv) if not word.startswith(("-", "+"))]
    if base_name(argv[0]) in _WITH_GOALS:
        goals = [word for previous, word in pairs if previous not in ("-C", "-f", "-P", "-p", "-pl", "-x")]
        yield from (goals[at:] for at in range(len(goals)))
        return
    for takes_value in (_KNOWN_OPTION_WITH_VALUE, _ANY_OPTION):
        yield [word for previous, word in pairs if not takes_value.fullmatch(previous)]


def starts_with(words: Sequence[str], parts: Sequence[str]) -> bool:
    return len(words) >= len(parts) and all(map(_word_fits, words, parts))


def _word_fits(word: str, pattern: str) -> bool:
    """Most patterns are plain, and fnmatch is slow."""
    return pattern in ("*", word) or (not pattern.isalpha() and fnmatchcase(word, pattern))


def _started_by_runner(argv: Sequence[str]) -> list[str]:
    name = base_name(argv[0])
    name = "python" if name.startswith("py") and _PYTHON.fullmatch(name) else name
    if name not in _RUNNER_NAMES:
        return []
    runner, at = name, 1
    while runner not in _RUNNERS:
        at = _past_options(argv, at, f"{_UV_OPTIONS} {_NODE_OPTIONS}")
        if at >= len(argv) or runner.count(" ") == 2:
            return []
        runner, at = f"{runner} {argv[at]}", at + 1
    start = _past_options(argv, at, _RUNNERS[runner])
    if name in _INTERPRETERS:
        options, is_shell = argv[at:start], name.endswith("sh")
        if name == "python" and (module := next((each for each in options if re.fullmatch(r"-m\w+", each)), "")):
            return [module[2:], *argv[argv.index(module) + 1 :]]
        inline = "-n" if is_shell else "-[a-z]*[eE]|-p"
        if any(_CODE_FOLLOWS.fullmatch(option) or re.fullmatch(inline, option) for option in options):
            return []
    if name == "mise" and "--" in argv:
        start = argv.index("--") + 1
    return list(argv[start:])


def _past_options(argv: Sequence[str], at: int, with_value: str) -> int:
    while at < len(argv) and argv[at].startswith("-"):
        if argv[at] == "--":
            return at + 1
        at += 2 if argv[at] in with_value.split() else 1
    return at
