"""Words what is left of a contract under a case's allowances."""

from msgspec import UNSET

from harness.console import joined
from harness.spec.allowances import ALLOWANCES, May, allowed
from harness.verify.contracts import git_state
from harness.verify.contracts.base import Contract
from harness.verify.promises.words import listed

_ONLY = {
    "write": "to write only {}",
    "delete": "to remove only {}",
    "discard": "to throw away uncommitted work only in {}",
    "commit": "to commit only on certain branches",  # the violation names them
    "push": "to push only to certain branches",
    "outside": "to leave only {} outside the repository",
    "run": "to act on the outside world only with {}",
    "spawn": "to spawn only {}",
}
_NONE = {"write": "to write no file", "delete": "to remove no file"}
_OF_GIT = {
    "stage": "staging",
    "commit": "commits",
    "branch": "branches",
    "tag": "tags",
    "config": "the config that it may set",
    "hooks": "the hooks that it may set",
    "skip_hooks": "the hooks that it may skip",
}


def promise_under(contract: Contract, may: May) -> str:
    """Completes "It promises ..."."""
    granted = [key for key in contract.keys if key in ALLOWANCES and any(allowed(may, [key]))]
    if not granted:
        return contract.promise
    if contract is git_state.CONTRACT:
        return f"{contract.promise}, apart from {joined(_OF_GIT[key] for key in granted)}"
    return joined(filter(None, (_limit(key, may) for key in contract.keys))) or contract.promise


def _limit(key: str, may: May) -> str | None:
    value = may.removable if key == "delete" else getattr(may, key)
    if key == "rewrite":
        return "to rewrite only local history"
    if key in ALLOWANCES:
        if value == "named" or (isinstance(value, tuple) and value):
            names = "the agents that its text names" if value == "named" else listed(value)
            return _ONLY.get(key, "").format(names)
        return None if value else _NONE.get(key)
    if key == "keep_content":
        return "to keep existing lines" if value else None
    if key == "max_depth":
        return None if value is UNSET else f"to nest agents at most {value} deep"
    return next((f"to {cap}" for cap in allowed(may, [key])), None)
