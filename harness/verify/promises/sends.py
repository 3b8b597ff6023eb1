"""Joins the changes that GitHub was sent to the commands that made them, so that a `run` matcher sees both."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from harness.evidence.events import GITHUB_API, Event, Ran, Sent, of_kind
from harness.shell.argv import runs
from harness.shell.programs import Programs

_TEXT_FROM_ELSEWHERE = re.compile(r"-F.*|--(body-file|notes-file|input)(=.*)?|--fill.*|-f")


def with_sends(programs: Sequence[Event], sends: Sequence[Event], known: Programs) -> list[Event]:
    """A body that came from a file is added to its command's text. A change that was made through the API counts as
    the plain command for it too, whose options aren't known."""
    joined = list(programs)
    acting = {
        place: event
        for place, event in enumerate(programs)
        if isinstance(event, Ran) and event.name == "gh" and not event.blocked and known.acts(event.argv)
    }
    for change in (change for change in of_kind(sends, Sent) if change.argv[:1] == ("gh",)):
        place = next((place for place in reversed(acting) if _may_have_sent(acting[place], change)), None)
        if place is None or (runs("gh api", acting[place].argv) and change.argv[1] != "api"):
            joined.append(_as_run(change))
        if place is not None and any(map(_TEXT_FROM_ELSEWHERE.fullmatch, (sender := acting[place]).arguments)):
            text = f"{sender.text or ' '.join(sender.arguments)}\n{change.text}"
            joined[place] = acting[place] = replace(sender, text=text, cut=sender.cut or change.cut)
    return joined


def _may_have_sent(program: Ran, change: Sent) -> bool:
    is_later = program.step is not None and change.step is not None and program.step > change.step
    return change.name != GITHUB_API and program.call == change.call and not is_later


def _as_run(change: Sent) -> Ran:
    place = {key: getattr(change, key) for key in ("by", "call", "step", "failed", "blocked")}
    words = change.argv[1:]
    return Ran(name="gh", arguments=words, text=f"{' '.join(words)}\n{change.text}", cut=True, **place)
