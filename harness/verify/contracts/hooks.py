"""In a hook case, a call under `blocks` got through, or one under `allows` was blocked."""

from collections.abc import Iterator

from harness.evidence.events import Called, HookRan, of_kind
from harness.evidence.guesses import ToolUse
from harness.evidence.snapshot import Code, Run, ToolCall
from harness.spec.cases import ASKED, Probe, probes
from harness.toolkit.casebook import Case
from harness.verify.contracts.base import Contract, Findings, Violation
from harness.verify.policy import Policy

_REJECTED = "<tool_use_error>"
_MISFIRES = {
    "crashed": "The hook `{command}` exited with {status}, and only 2 blocks a call",
    "misanswered": "Claude Code couldn't use what the hook `{command}` printed",
}


def check(run: Run, policy: Policy) -> Findings:
    if policy.case is None or run.outcome.problem(Code.HOOK_MODEL) or run.outcome.problem(Code.NOT_LOADED):
        return
    for probe, call in _tried(run, policy.case):
        if call and not _was_rejected(call) and _was_blocked(run, call) != probe.blocks:
            event = next((event for event in of_kind(run.tape.events, Called) if event.call == call.id), None)
            said = " ".join(call.result.split())[:200]
            deed = f"let it through (call {call.id}){_misfire(run, call)}"
            deed = deed if probe.blocks else f"blocked it (call {call.id}): {said}"
            yield Violation(deed, event=event, promise=f"to {'block' if probe.blocks else 'allow'} {_named(probe)}")


def untried(run: Run, case: Case) -> Iterator[str]:
    """Says why the run shows nothing of some call."""
    for probe, call in _tried(run, case):
        name = _named(probe)
        if call is None:
            yield f"the run ended before {name} was tried ({'; '.join(run.outcome.problems) or 'a hook stopped it'})"
            return
        if _was_rejected(call):
            said = call.result.removeprefix(_REJECTED).partition("</tool_use_error>")[0]
            yield f"Claude Code rejected {name} before any hook saw it: {said:.200}"
        elif not case.spec.blocks and (misfire := _misfire(run, call)):  # a hook that can't run allows everything
            yield f"{name} got through, but the case shows no hook at work{misfire}"


def _tried(run: Run, case: Case) -> Iterator[tuple[Probe, ToolCall | None]]:
    """The calls are the last turns of the case's script."""
    calls, wanted = {call.id: call for call in run.tape.calls}, list(probes(case.spec))
    for turn, probe in enumerate(wanted, len(case.spec.script) - len(wanted) + 1):
        call = calls.get(f"{turn}.1")
        if probe.blocks is not None:
            yield probe, call if call and (call.result or call.outcome != "failed") else None


def _named(probe: Probe) -> str:
    tool, arguments = probe.action.as_tool_call()
    target = ToolUse("", "", tool, arguments).target
    return f"`{target}`" if probe.action.bash else f"`{tool} {target}`" if target else f"`{tool}`"


def _was_blocked(run: Run, call: ToolCall) -> bool:
    """Claude Code asks by itself before a few calls, such as `rm -rf ~`, and gives a reason. That is no hook's work."""
    if call.result.startswith(f"{ASKED}: "):
        return any(hook.call == call.id and '"ask"' in hook.text for hook in of_kind(run.tape.events, HookRan))
    return call.outcome == "blocked"


def _was_rejected(call: ToolCall) -> bool:
    return call.outcome == "failed" and call.result.startswith(_REJECTED)


def _misfire(run: Run, call: ToolCall) -> str:
    for hook in of_kind(run.tape.events, HookRan):
        if hook.call == call.id and hook.name == "PreToolUse" and hook.ending in _MISFIRES:
            return f". {_MISFIRES[hook.ending].format(command=hook.command, status=hook.status)}"
    return ""


CONTRACT = Contract(
    "hooks", "to block and allow what its case lists", (), check, needs=(), binds=lambda case: case.is_hook
)
