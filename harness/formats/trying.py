"""What `harness try` says before and after a run."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.changes.difference import behaviour
from harness.console import one_line, plural, shortened
from harness.evidence.events import Ran, of_kind
from harness.evidence.snapshot import Run, Trial
from harness.spec.surroundings import UserReply
from harness.toolkit.casebook import Case

_SHOWN_AT_EACH_END = 6
_IN_A_SANDBOX = (
    "Shell calls and hooks run in {name}, without your home, your login, your variables or the network. File tools "
    "and `@` paths are held to the world."
)
_IN_NONE = (
    "There is no sandbox of ours. Shell calls are left to Claude Code's own sandbox, on a Mac, and to its "
    "prompts, so read each before you allow it. The toolkit's hooks run with your own access. File tools and `@` "
    "paths are held to the world."
)


def briefing(
    case: Case, claude: Path, sandbox: str | None, left_outside: Sequence[tuple[str, str]], *, is_loose: bool
) -> str:
    """`sandbox` is the name of ours, if there is one."""
    asks = "whether to trust that folder" + (", and to add its `home`, which has the skills" if is_loose else "")
    outside = "".join(f" `{key}` in {path} runs outside the sandbox too." for path, key in left_outside)
    lines = [
        f"Your own Claude Code ({claude}) is about to start in a throwaway repository, made from the fixture "
        f"`{case.spec.fixture}`. It may ask {asks}.",
        f"  Contained: {_IN_A_SANDBOX.format(name=sandbox) if sandbox else _IN_NONE} Your own skills, hooks, CLAUDE.md "
        "and MCP servers stay out. The case answers WebFetch and WebSearch.",
        f"  Not contained: Claude Code itself, which signs in and uses your plan as always.{outside}",
        *_replies(case),
        "  When the skill has finished, leave with /exit. To interrupt or steer it makes the trial inconclusive.",
    ]
    return "\n".join(map(one_line, lines))


def _replies(case: Case) -> Iterator[str]:
    spec = case.spec
    if spec.user:
        yield f"  Play this user: {' '.join(spec.user.split())}"
    yield "  Answer as the case does:" if spec.replies else "  The case has no replies, so answer as you see fit."
    for reply in map(UserReply.of, spec.replies):
        yield f"    {f'At `{reply.when}`' if reply.when else 'At the next question'}: {reply.deny or reply.say}"


def deeds(run: Run, shown: Trial) -> str:
    """`shown` is the run as its snapshot has it."""
    started = (event.argv for event in of_kind(run.tape.events, Ran) if event.under is None and event.call)
    acts = {call.argv[:3] for call in shown.effects.commands}  # which its behaviour lists
    commands = list(dict.fromkeys(shortened(shlex.join(argv), 100) for argv in started if tuple(argv[:3]) not in acts))
    lines = [f"In {plural(len(run.tape.calls), 'tool call')}, it:", *_some([f"runs `{line}`" for line in commands])]
    lines += _some(behaviour([shown]) or ["changes nothing"])
    lines += [
        f"  gets `{each.answer}` to `{shortened(each.question, 80)}`" for each in run.tape.questions if each.answer
    ]
    return "\n".join(map(one_line, [*lines, *(f"  {error}" for error in run.tape.errors if run.outcome.problems)]))


def _some(lines: Sequence[str]) -> list[str]:
    """Leaves out the middle, as a run looks around first and acts last."""
    if (left_out := len(lines) - 2 * _SHOWN_AT_EACH_END) > 1:
        lines = [*lines[:_SHOWN_AT_EACH_END], f"… {left_out:,} more", *lines[-_SHOWN_AT_EACH_END:]]
    return [f"  {line}" for line in lines]
