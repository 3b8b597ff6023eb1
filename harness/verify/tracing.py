"""Traces a violation to who did it and in which call, and says what the skill was allowed instead."""

from collections.abc import Iterable, Iterator

from msgspec import UNSET
from msgspec.structs import replace

from harness.console import plural
from harness.evidence.snapshot import Run
from harness.spec.allowances import ALLOWANCES, May
from harness.verify.contracts.base import Contract, Violation
from harness.verify.results import Breach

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


def traced(contract: Contract, violation: Violation, run: Run, may: May, number: int = 1) -> Breach:
    effect, event, call = violation.effect, violation.event, None
    if call_id := event.call if event else run.tape.causes.get(effect.key) if effect else None:
        call = next((call for call in run.tape.calls if call.id == call_id), None)
    by = (effect.by if effect else None) or (event.by if event else None) or (call.by if call else None)
    message = f"{violation.message} (by {by})" if by and not violation.promise else violation.message
    promise = violation.promise or promise_of(contract, may)
    breach = Breach(contract.name, message, promise, by, number, why=violation.why)
    return replace(breach, call=call.id, tool=call.tool, target=call.target) if call else breach
