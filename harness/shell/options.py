"""Reads a command's options into one spelling, and tells the forms that only list."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

# Commas part the spellings of one option, of which the last is its name. A final `=` says that it takes a value.
_GIT = "-C= -c= --git-dir= --work-tree= --namespace= --config-env= -P,--no-pager"
GIT_OPTIONS_WITH_VALUE = " ".join(option[:-1] for option in _GIT.split() if option.endswith("="))
_GH = "-R,--repo= -q,--jq= --json= -w,--web"
_QUIET, _FORCE, _VERBOSE, _DRY = "-q,--quiet", "-f,--force", "-v,--verbose", "-n,--dry-run"
_MESSAGE = "-m,--message= -F,--file= -e,--edit"
_STRATEGY = "-s,--strategy= -X,--strategy-option= -S,--gpg-sign"
_BODY = "-b,--body= -F,--body-file="
_TICKET = f"{_BODY} -t,--title= -a,--assignee= -l,--label= -m,--milestone= -p,--project="
_LIST = "-a,--assignee= -A,--author= -l,--label= -L,--limit= -S,--search= -s,--state="
_COPY = f"{_FORCE} {_VERBOSE} -i,--interactive -t,--target-directory= -T,--no-target-directory"
_OWNER = f"-R,--recursive {_VERBOSE} -c,--changes -f,--silent,--quiet"
_OPTIONS = {
    "git add": f"{_FORCE} {_DRY} {_VERBOSE} -A,--all -u,--update -p,--patch -i,--interactive -N,--intent-to-add",
    "git apply": "-R,--reverse -3,--3way -p= -C=",
    "git branch": f"{_FORCE} {_QUIET} {_VERBOSE} -d,--delete -m,--move -c,--copy -a,--all -r,--remotes -l,--list"
    " -t,--track -u,--set-upstream-to= --sort= --format=",
    "git checkout": f"{_FORCE} {_QUIET} -b= -B= --orphan= -p,--patch -m,--merge -t,--track -d,--detach",
    "git cherry-pick": "-n,--no-commit -e,--edit -s,--signoff -m,--mainline= -X,--strategy-option=",
    "git clean": f"{_FORCE} {_QUIET} {_DRY} -i,--interactive -e,--exclude=",
    "git clone": f"{_QUIET} {_VERBOSE} -b,--branch= -o,--origin= -n,--no-checkout -c,--config= --depth=",
    "git commit": f"{_MESSAGE} {_QUIET} {_VERBOSE} -a,--all -n,--no-verify -s,--signoff -S,--gpg-sign -p,--patch"
    " -o,--only -i,--include -C,--reuse-message= -c,--reedit-message= -t,--template= --amend --author= --date="
    " --trailer=",
    "git config": "-l,--list -e,--edit -f,--file= -z,--null --type= --default= --global --system --local",
    "git diff": "--staged,--cached -p,-u,--patch -U,--unified -w,--ignore-all-space -S= -G=",
    "git fetch": f"{_FORCE} {_QUIET} {_VERBOSE} -p,--prune -t,--tags -n,--no-tags --depth=",
    "git log": "-n,--max-count= -p,-u,--patch -S= -G=",
    "git merge": f"{_MESSAGE} {_QUIET} {_VERBOSE} {_STRATEGY} --no-verify",
    "git mv": f"{_FORCE} {_DRY} {_VERBOSE}",
    "git pull": f"{_FORCE} {_QUIET} {_VERBOSE} {_STRATEGY} -r,--rebase -p,--prune -t,--tags",
    "git push": f"{_FORCE} {_QUIET} {_VERBOSE} {_DRY} -d,--delete -u,--set-upstream -o,--push-option= --no-verify"
    " --force-with-lease --mirror --tags",
    "git rebase": f"{_QUIET} {_VERBOSE} {_STRATEGY} -i,--interactive -x,--exec= -f,--force-rebase --onto=",
    "git remote": _VERBOSE,
    "git reset": f"{_QUIET} -p,--patch --hard --soft --mixed",
    "git restore": f"{_QUIET} -S,--staged -W,--worktree -s,--source= -p,--patch",
    "git revert": "-n,--no-commit -e,--edit -s,--signoff -m,--mainline=",
    "git rm": f"{_FORCE} {_QUIET} {_DRY} --cached",
    "git stash": f"{_QUIET} -u,--include-untracked -a,--all -k,--keep-index -p,--patch -S,--staged -m,--message=",
    "git status": f"{_VERBOSE} -s,--short -b,--branch -u,--untracked-files",
    "git switch": f"{_FORCE} {_QUIET} -c,--create= -C,--force-create= -d,--detach -m,--merge -t,--track",
    "git tag": f"{_MESSAGE} {_FORCE} -a,--annotate -d,--delete -l,--list -s,--sign -u,--local-user= -v,--verify"
    " --sort= --format=",
    "git worktree": f"{_FORCE} {_QUIET} -b= -B= -d,--detach",
    "gh api": "-X,--method= -f,--raw-field= -F,--field= -H,--header= -i,--include -t,--template= --input=",
    "gh issue close": "-c,--comment= -r,--reason=",
    "gh issue comment": _BODY,
    "gh issue create": _TICKET,
    "gh issue edit": f"{_BODY} -t,--title= -m,--milestone=",
    "gh issue list": _LIST,
    "gh issue view": "-c,--comments",
    "gh label create": f"{_FORCE} -c,--color= -d,--description=",
    "gh pr checkout": f"{_FORCE} -b,--branch=",
    "gh pr close": "-c,--comment= -d,--delete-branch",
    "gh pr comment": _BODY,
    "gh pr create": f"{_TICKET} -B,--base= -H,--head= -d,--draft -f,--fill -r,--reviewer=",
    "gh pr edit": f"{_BODY} -t,--title= -m,--milestone= -B,--base=",
    "gh pr list": f"{_LIST} -B,--base= -H,--head= -d,--draft",
    "gh pr merge": f"{_BODY} -d,--delete-branch -m,--merge -r,--rebase -s,--squash -t,--subject=",
    "gh pr review": f"{_BODY} -a,--approve -c,--comment -r,--request-changes",
    "gh pr view": "-c,--comments",
    "gh release create": "-d,--draft -p,--prerelease -n,--notes= -F,--notes-file= -t,--title=",
    "gh release delete": "-y,--yes",
    "gh release edit": "-n,--notes= -F,--notes-file= -t,--title=",
    "gh repo create": "-d,--description= -s,--source= -r,--remote= -c,--clone",
    "gh run rerun": "-j,--job= -d,--debug",
    "gh secret set": "-b,--body= -e,--env= -o,--org= -a,--app= -f,--env-file=",
    "gh workflow run": "-r,--ref= -f,--raw-field= -F,--field=",
    **dict.fromkeys(("chgrp", "chmod", "chown"), _OWNER),
    "cat": "-n,--number -A,--show-all",
    "cp": f"{_COPY} -r,-R,--recursive -a,--archive -n,--no-clobber -u,--update",
    "curl": "-X,--request= -d,--data= -F,--form= -T,--upload-file= -H,--header= -o,--output= -u,--user= -k,--insecure",
    **dict.fromkeys(("head", "tail"), "-n,--lines= -c,--bytes="),
    "grep": "-r,--recursive -i,--ignore-case -n,--line-number -l,--files-with-matches -v,--invert-match -e,--regexp=",
    "ln": f"{_COPY} -s,--symbolic -n,--no-dereference -r,--relative",
    "ls": "-a,--all -A,--almost-all -R,--recursive -d,--directory -h,--human-readable",
    "mkdir": f"{_VERBOSE} -p,--parents -m,--mode=",
    "mv": f"{_COPY} -n,--no-clobber -u,--update",
    "rm": f"{_FORCE} {_VERBOSE} -r,-R,--recursive -d,--dir",
    "rmdir": f"{_VERBOSE} -p,--parents",
    "sed": "-i,--in-place -n,--silent,--quiet -e,--expression= -f,--file= -r,-E,--regexp-extended",
    "tar": "-c,--create -x,--extract -t,--list -z,--gzip -v,--verbose -f,--file= -C,--directory=",
    "tee": "-a,--append",
    "touch": "-c,--no-create -d,--date= -r,--reference= -t=",
    "truncate": "-c,--no-create -s,--size=",
}
_PROGRAMS = frozenset(command.split()[0] for command in _OPTIONS)
TAKE_A_LIST = frozenset({
    "cat", "chgrp", "chmod", "chown", "head", "mkdir", "rm", "rmdir", "tail", "tee", "touch", "truncate",
    "git add", "git push", "git restore", "git rm",
})  # fmt: skip
"""They treat each of their operands alike, so `rm a b` is a `rm b`."""
_ALIASES = {
    **{f"gh {noun} new": f"gh {noun} create" for noun in ("gist", "issue", "pr", "release", "repo")},
    **{f"{tool} run test": f"{tool} test" for tool in ("npm", "pnpm", "yarn")},
    "gh co": "gh pr checkout",
    "npm i": "npm install",
    "npm add": "npm install",
    "npm t": "npm test",
    "pnpm i": "pnpm install",
    "docker-compose": "docker compose",
    "pip3": "pip",
    "py.test": "pytest",
}
# Of programs that have too many options to list, those that promises often name.
_SPELLINGS = {
    "npm": {"-g": "--global", "-f": "--force", "-D": "--save-dev"},
    "kubectl": {"-n": "--namespace", "-f": "--filename", "-A": "--all-namespaces"},
    "terraform": {"--auto-approve": "-auto-approve"},
}
_FORCED = {"-D": "--delete", "-M": "--move", "-C": "--copy"}
_FILTERS = "--list --contains --no-contains --merged --no-merged --points-at"
# For each command of git that also changes things: the options and the verbs with which it only lists.
_LISTING = {
    "branch": f"{_FILTERS} --all --remotes --show-current",
    "config": "--list --get --get-all --get-regexp --get-urlmatch list get",
    "notes": "list show",
    "reflog": "show list exists",
    "remote": "show get-url",
    "stash": "list show",
    "submodule": "status summary",
    "tag": f"{_FILTERS} -n --verify",
    "worktree": "list",
}
# What these stand for when nothing is named. A bare `git stash` makes a stash.
_BARE = {
    "branch": "--list",
    "tag": "--list",
    "notes": "list",
    "reflog": "show",
    "remote": "show",
    "submodule": "status",
}
_CHANGING = re.compile(r"--(delete|move|copy|edit.*|(un)?set.*|(remove|rename)-section|add|replace-all)")


class Arguments(NamedTuple):
    options: list[tuple[str, str | None]]
    """Each by its name, with its value."""
    operands: list[str]


def unaliased(argv: tuple[str, ...]) -> tuple[str, ...]:
    """`npm i x` gives `npm install x`, and `npm run -s test` gives `npm test -s`."""
    if spellings := _SPELLINGS.get(argv[0]):
        argv = tuple(spellings.get(word, word) for word in argv)
    verbs = [at for at, word in enumerate(argv[:8]) if word not in ("-s", "--silent", "--if-present", "--global")]
    for places in (verbs[:3], verbs[:2], verbs[:1]):
        if command := _ALIASES.get(" ".join(argv[at] for at in places)):
            return (*command.split(), *(word for at, word in enumerate(argv) if at not in places))
    return argv


def command_of(program: str, words: Sequence[str]) -> str:
    """The command whose options these words have, such as `git push`. Empty if we don't know the program's."""
    if program not in _PROGRAMS:
        return ""
    depth = {"git": 1, "gh": 2}.get(program, 0)
    verbs = read_arguments(program, words).operands[:depth]
    return " ".join([program, *verbs[: 1 if verbs[:1] == ["api"] else depth]])


def read_arguments(command: str, words: Sequence[str], *, greedy: bool = False) -> Arguments:
    """With `greedy`, an option that we don't know takes the next word as its value."""
    found, rest = Arguments([], []), list(reversed(words))
    is_git = command.partition(" ")[0] == "git"
    while rest:
        word, known = rest.pop(), _table(command, is_git and not found.operands)
        if (word == "--" and command) or (word == "--end-of-options" and is_git):
            found.options.append(("--", None))
            found.operands.extend(reversed(rest))
            break
        if word == "-" or not word.startswith("-"):
            found.operands.append(word)
            continue
        for spelling, value in _split(word, command, known):
            if is_git and spelling.startswith("--") and spelling not in known:
                # Git takes any unambiguous start of a long option.
                longer = [option for option in known if option.startswith(spelling)]
                spelling = longer[0] if len(longer) == 1 else spelling
            guess = greedy and word.endswith(spelling[1:]) and bool(rest) and not rest[-1].startswith("-")
            name, takes_value = known.get(spelling, (spelling, guess))
            if command == "git branch" and found.operands and spelling in _FORCED:
                found.options.extend(((_FORCED[spelling], None), ("--force", None)))
            else:
                found.options.append((name, rest.pop() if takes_value and value is None and rest else value))
    return found


def implied(command: str, given: Arguments) -> Arguments:
    """With what the command does unasked: `git tag` is `git tag --list`, and `git push origin +main` forces."""
    options, operands, verb = list(given.options), list(given.operands), command.removeprefix("git ")
    is_changing = any(_CHANGING.fullmatch(name) for name, _ in options)
    if verb == "push":
        signs = {"+": "--force", ":": "--delete"}
        options += [(signs[word[0]], None) for word in operands if word[1:] and word[0] in signs]
        # `HEAD:refs/heads/main` is also known by the branch that it changes.
        forms = ((word.lstrip("+:"), re.sub(r"^(.*:|\+)?(refs/(heads|tags)/)?", "", word)) for word in operands)
        operands = [form for own in forms for form in dict.fromkeys(own)]
    elif verb == "stash" and len(operands) == 1:
        operands.append("push")
    elif verb == "config" and len(operands) == 2 and not is_changing and "." in operands[1]:
        options.append(("--get", None))
    elif verb in _BARE and len(operands) == 1 and not is_changing:
        options += [(_BARE[verb], None)] if _BARE[verb].startswith("-") else []
        operands += [] if _BARE[verb].startswith("-") else [_BARE[verb]]
    return Arguments(options, operands)


def asks_to_list(command: str, given: Arguments) -> bool:
    """Whether an option or a verb makes the command only list."""
    if command.startswith("gh "):
        return given.operands[1:2] in (["list"], ["ls"])
    signs = _LISTING.get(command.removeprefix("git "), "").split()
    names = [name for name, _ in given.options]
    if not signs or any(map(_CHANGING.fullmatch, names)):
        return False
    by_option = any(name in signs for name in names)
    return by_option or any(word in signs for word in given.operands[1:2])


def _split(word: str, command: str, known: dict[str, tuple[str, bool]]) -> list[tuple[str, str | None]]:
    """`-qm=x` holds two options, and a value. In a program that we don't know, `-name` may be one option."""
    if word.startswith("--") or not command:
        name, equals, value = word.partition("=")
        return [(name, value if equals else None)]
    found: list[tuple[str, str | None]] = []
    for at, letter in enumerate(word[1:], 2):
        name, takes_value = known.get(f"-{letter}", ("", False))
        if takes_value or name in ("--in-place", "--gpg-sign", "--untracked-files", "--unified"):
            return [*found, (f"-{letter}", word[at:].removeprefix("=") or None)]
        found.append((f"-{letter}", None))
    return found


@cache
def _table(command: str, before_verb: bool) -> dict[str, tuple[str, bool]]:
    """For each spelling, the option's name and whether it takes a value."""
    shared = _GH if command.partition(" ")[0] == "gh" else ""
    table: dict[str, tuple[str, bool]] = {}
    for option in f"{shared} {_OPTIONS.get(command, '')} {_GIT if before_verb else ''}".split():
        spellings = option.removesuffix("=").split(",")
        table |= dict.fromkeys(spellings, (spellings[-1], option.endswith("=")))
    return table
