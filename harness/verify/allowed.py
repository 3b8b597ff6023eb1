"""What a case's allowances let it do, in words that follow "It may"."""

from collections.abc import Iterable, Iterator

from msgspec import UNSET

from harness.console.text import plural
from harness.spec.allowances import ALLOWANCES, May
from harness.verify.contracts.base import Contract

_CAPS = {"max_files": ("change at most {}", "file"), "max_spawns": ("spawn at most {}", "agent")}


def allowed(may: May, keys: Iterable[str] = May.__struct_fields__) -> Iterator[str]:
    for key in keys:
        value = getattr(may, key)
        if key in _CAPS and value is not UNSET:
            yield _CAPS[key][0].format(plural(value, _CAPS[key][1]))
        elif key not in ALLOWANCES or not value or value == "none":
            continue
        elif isinstance(value, tuple):
            yield f"{ALLOWANCES[key].some} {', '.join(f'`{item}`' for item in value)}"
        else:
            yield "spawn the agents that its text names" if value == "named" else ALLOWANCES[key].everything


def promise_of(contract: Contract, may: May) -> str:
    """The contract's promise under these allowances. It completes "It promises ..."."""
    if not any(allowed(may, (key for key in contract.keys if key in ALLOWANCES))):
        return contract.promise
    *others, last = allowed(may, contract.keys)
    return f"to do no more than {', '.join(others)}{' and ' if others else ''}{last}"
