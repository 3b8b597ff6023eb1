"""Hooks and deny rules that no longer do their job. The case may well still pass, so no verdict shows it."""

from collections.abc import Iterator, Sequence

from harness.evidence.events import Called, HookRan, Ran, of_kind
from harness.evidence.names import masked
from harness.evidence.snapshot import Run
from harness.evidence.steady import without_quoted_prose
from harness.evidence.watching import Watch

_BROKEN = {"crashed": "crashes", "misanswered": "gives an answer that Claude Code can't use"}


def failed_guards(before: Sequence[Run], after: Sequence[Run]) -> Iterator[str]:
    """Phrases that follow a skill's name. A call that the model just didn't try again says nothing of its guard."""
    blocked = [call for run in before for call in _calls(run, blocked=True)]
    allowed_then, allowed = (
        [deeds for run in runs for _, deeds in _calls(run, blocked=False)] for runs in (before, after)
    )
    now, then = (
        {w for w, deeds in blocked if any(deeds <= other for other in calls)} for calls in (allowed, allowed_then)
    )
    yield from (f"gets through with `{words}`, which a hook or deny rule used to block" for words in sorted(now - then))
    if all(Watch.HOOKS in run.outcome.watched for run in before):
        yield from sorted(_broken_hooks(after) - _broken_hooks(before))


def _calls(run: Run, *, blocked: bool) -> Iterator[tuple[str, frozenset[tuple[str, ...]]]]:
    """Each call, with what it does: its programs and their arguments, or else its tool and target."""
    programs: dict[str, set[tuple[str, ...]]] = {}
    for ran in of_kind(run.tape.events, Ran):
        programs.setdefault(ran.call, set()).add(tuple(masked(word) for word in ran.argv if " " not in word))
    for call in of_kind(run.tape.events, Called):
        if call.blocked == blocked:
            whole = (call.name, masked(without_quoted_prose(call.target)))
            if own := programs.get(call.call):
                yield " ".join(whole), frozenset(own)
            yield " ".join(whole), frozenset([whole])


def _broken_hooks(runs: Sequence[Run]) -> set[str]:
    hooks = (hook for run in runs for hook in of_kind(run.tape.events, HookRan) if hook.ending in _BROKEN)
    return {f"has a {hook.name} hook that now {_BROKEN[hook.ending]}: `{hook.command}`" for hook in hooks}
