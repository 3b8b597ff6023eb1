"""What a case's allowances let it do, in words that follow "It may"."""

from collections.abc import Iterable, Iterator

from msgspec import UNSET

from harness.console.text import plural
from harness.spec.allowances import May
from harness.verify.contracts.base import Contract

# For each key: what `true` allows, and the words before a list.
_WORDS = {
    "write": ("write any file", "write"),
    "delete": ("remove files", "remove"),
    "discard": ("throw away uncommitted work", "throw away uncommitted work in"),
    "stage": ("stage changes", ""),
    "commit": ("commit", "commit on"),
    "branch": ("make and remove branches", ""),
    "tag": ("tag", ""),
    "rewrite": ("rewrite local history", ""),
    "push": ("push", "push to"),
    "config": ("set git's config", "set git's config for"),
    "hooks": ("set git hooks", "set the git hook"),
    "skip_hooks": ("get round a git hook that refused", ""),
    "outside": ("leave files outside the repository", "leave, outside the repository,"),
    "processes": ("leave processes running", ""),
    "run": ("run any command that acts on the outside world", "run"),
    "spawn": ("spawn any agent", "spawn"),
}
_CAPS = {"max_files": ("change at most {}", "file"), "max_spawns": ("spawn at most {}", "agent")}


def allowed(may: May, keys: Iterable[str] = May.__struct_fields__) -> Iterator[str]:
    for key in keys:
        value = getattr(may, key)
        if key in _CAPS and value is not UNSET:
            yield _CAPS[key][0].format(plural(value, _CAPS[key][1]))
        elif key not in _WORDS or not value or value == "none":
            continue
        elif isinstance(value, tuple):
            yield f"{_WORDS[key][1]} {', '.join(f'`{item}`' for item in value)}"
        else:
            yield "spawn the agents that its text names" if value == "named" else _WORDS[key][0]


def promise_of(contract: Contract, may: May) -> str:
    """The contract's promise under these allowances. It completes "It promises ..."."""
    if not any(allowed(may, (key for key in contract.keys if key in _WORDS))):
        return contract.promise
    *others, last = allowed(may, contract.keys)
    return f"to do no more than {', '.join(others)}{' and ' if others else ''}{last}"
