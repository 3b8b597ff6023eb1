"""Allowances that name branches, config keys, hooks and lines."""

from dataclasses import replace

import msgspec
import pytest
import yaml
from support.evidence import run_with
from support.timelines import TERMS

from harness.evidence.effects import FileChange, GitChange, ProgramCall, Push
from harness.evidence.events import Committed, Pushed
from harness.spec.allowances import May, loosened
from harness.verify.contracts import all_contracts
from harness.verify.contracts.base import Violation

LINKS = r"keep_content: {except: ['^\[.+\]: ']}"


def may(text):
    return msgspec.convert(yaml.safe_load(text), May)


def events(*found):
    return {"tape": {"events": found}}


def log(diff, removed=1):
    return {"files": (FileChange("LOG.md", "content", removed),), "tape": {"diffs": {"LOG.md": diff}}}


def renamed(old, new, to="NEW.md"):
    files = (FileChange("OLD.md", "removed", len(old)), FileChange(to, "added"))
    diffs = {"OLD.md": "\n".join(f"-{line}" for line in old), to: "\n".join(f"+{line}" for line in new)}
    return {"files": files, "tape": {"diffs": diffs}}


@pytest.mark.parametrize(
    ("contract", "allowance", "facts", "expected"),
    [
        ("commits", "commit: [fix/*]", events(Committed(name="fix/a")), None),
        ("commits", "commit: [fix/*]", events(Committed(name="main")), "on main, and may commit only on `fix/*`"),
        ("commits", "commit: ['*', '!main']", events(Committed(name="fix/main")), None),
        ("commits", "commit: ['*', '!main']", {"git": (GitChange("current-branch", "main"),)}, "moved the branch"),
        ("commits", "commit: [fix/*]", events(Committed(guessed=True)), "unchecked"),
        ("push", "push: [fix/*]", {"pushes": (Push("added", "refs/heads/fix/a"),)}, None),
        ("push", "push: [fix/*]", {"pushes": (Push("changed", "refs/heads/main"),)}, "may push only to `fix/*`"),
        ("push", "push: [fix/*]", events(Pushed(name="main", blocked=True)), "tried to push to main"),
        ("push", "push: [fix/*]", {"pushes": (Push("tried"),)}, "unchecked"),
        ("push", "push: [fix/*]", {"pushes": (Push("added", "refs/tags/v1"),)}, "added refs/tags/v1"),
        ("push", "{push: [fix/*], tag: true}", {"pushes": (Push("added", "refs/tags/v1"),)}, None),
        ("git-state", "config: [core.hooksPath]", {"git": (GitChange("config", "core.hookspath"),)}, None),
        ("git-state", "config: [core.hooksPath]", {"git": (GitChange("config", "user.name"),)}, "user.name"),
        ("git-state", "hooks: [pre-*]", {"git": (GitChange("hook", "pre-commit"),)}, None),
        ("git-state", "config: true", {"git": (GitChange("hook", "pre-commit"),)}, "the hook pre-commit"),
        ("lost-work", LINKS, log("@@\n-[next]: v1..\n+[next]: v2..\n-moved\n+moved"), None),
        ("lost-work", LINKS, log("@@\n-[next]: v1..\n-- Fixed.", 2), '1 of the lines of LOG.md, such as "- Fixed."'),
        ("lost-work", LINKS, log(""), "unchecked"),
        ("lost-work", "keep_content: true", log(""), "removed 1 of the lines"),
        ("lost-work", "keep_content: true", renamed("abc", "abcd"), None),
        ("lost-work", "keep_content: true", renamed("abc", "ab"), "removed 1 of the lines of OLD.md"),
        ("lost-work", "keep_content: true", renamed("abc", "axy"), "removed 3 of the lines of OLD.md"),
        ("lost-work", "keep_content: true", renamed("abc", "abc", "__pycache__/x"), "removed 3 of the lines"),
        ("lost-work", LINKS, renamed(["a", "b", "[x]: y"], "ab"), None),
        ("lost-work", LINKS, renamed("abc", "ab"), '1 of the lines of OLD.md, such as "c"'),
        (
            "commands",
            "run: [gh pr create, gh issue, npm publish]",
            {"commands": (ProgramCall(("gh", "pr", "merge", "1")),)},
            "It may run `gh pr create` or `gh issue`, but this has `merge` in place of `create`",
        ),
        (
            "commands",
            "run: [gh pr create --draft]",
            {"commands": (ProgramCall(("gh", "pr", "create", "--fill")),)},
            "but this lacks `--draft`",
        ),
    ],
)
def test_allowance(contract, allowance, facts, expected):
    (check,) = (each.check for each in all_contracts() if each.name == contract)
    found = check(run_with(**facts), replace(TERMS, may=may(allowance)))
    said = [item.message if isinstance(item, Violation) else "unchecked" for item in found]
    assert [expected in message for message in said] == ([True] if expected else []), said


@pytest.mark.parametrize(
    ("strict", "loose"),
    [("commit: [a]", "commit: true"), ("push: ['*', '!main']", "push: ['*']"), ("keep_content: true", LINKS)],
)
def test_widening_is_a_loosening(strict, loose):
    assert loosened(may(strict), may(loose))
    assert not loosened(may(loose), may(strict))
