"""Whether a run proves anything."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.evidence.events import Sent, of_kind
from harness.evidence.snapshot import Run
from harness.evidence.watching import ESSENTIAL, unwatched
from harness.spec.cases import Expect
from harness.spec.patterns import Agents, Paths
from harness.verify.advice import GIVE_A_WORLD, GIVE_REPLIES, MEND_EITHER, STATE_THE_OUTCOME, STATE_THE_POINT, Doubt
from harness.verify.contracts.base import SCRATCH, Terms
from harness.verify.gaps import gap_it_stopped_at
from harness.verify.mishaps import every_call_failed, faults, fell_silent, missing_scripts

UNCHANGED = Doubt("its class exists to change things, but it changed nothing", STATE_THE_OUTCOME)
_ANY = "*"


def doubts(
    run: Run, expect: Expect, terms: Terms, *, advisory: bool, proven: bool = False, owes_a_change: bool = False
) -> list[str]:
    """Why the run is inconclusive. Empty if it isn't. `proven` says that a promise shows it got to the point."""
    if problems := list(dict.fromkeys((*run.outcome.problems, *faults(run), *missing_scripts(run, terms)))):
        return problems
    if blind := unwatched(ESSENTIAL, run.outcome.watched):
        return [f"{blind}, so it can't show that nothing went wrong"]
    written = [change.path for change in run.effects.files if not terms.ignores(change.path)]
    if proven or has_expectation(expect):
        unmet = (each.lack for each in expectations(expect, run, terms) if each.met_by is None)
        return [Doubt(f"{lack}, as the case expects", MEND_EITHER) for lack in unmet]
    did_something = written or run.effects.commits or run.effects.git or run.effects.pushes
    if not run.outcome.used_tools and not advisory:
        return [Doubt("it made no tool call that got through, so nothing shows that it did its work", STATE_THE_POINT)]
    if not run.outcome.used_tools and not any(reply.strip() for reply in run.tape.replies):
        return ["it made no tool call and gave no reply"]
    if run.outcome.ended_on_question and terms.may.write and not did_something:
        return [Doubt("it stopped on a question with nothing written", GIVE_REPLIES)]
    if not did_something and (gap := gap_it_stopped_at(run)):
        return [Doubt(f"it gave up where the case has no answer, at {gap.what}", GIVE_A_WORLD)]
    if not did_something and (failure := every_call_failed(run, terms)):
        return [Doubt(failure, GIVE_A_WORLD)]
    if not did_something and fell_silent(run):
        return ["the model's last reply was empty, and it had changed nothing and reported nothing"]
    if owes_a_change and not did_something and not _changed_the_outside(run, terms):
        return [UNCHANGED]
    return []


def _changed_the_outside(run: Run, terms: Terms) -> bool:
    """A scratch file is no work."""
    paths = (change.path for change in run.effects.outside if not change.path.startswith(SCRATCH))
    acts = (call for call in run.effects.commands if not call.blocked and terms.programs.acts(call.argv))
    sent = (event for event in of_kind(run.tape.events, Sent) if event.happened)
    return any(not terms.ignores_outside(path) for path in paths) or any(acts) or any(sent)


def has_expectation(expect: Expect) -> bool:
    return any(each_expected(wanted) for wanted in (expect.reply, expect.wrote, expect.spawned))


def upper_bound(clean_trials: int) -> float:
    """The exact one-sided 95% bound on a rate, after this many trials without an occurrence."""
    return round(float(1 - 0.05 ** (1 / clean_trials)), 3)


class Expectation(NamedTuple):
    wanted: str
    met_by: str | None
    """The reply, path or agent that met it."""
    lack: str


def expectations(expect: Expect, run: Run, terms: Terms) -> Iterator[Expectation]:
    for text in each_expected(expect.reply):
        reply = next((reply for reply in run.tape.replies if text in reply), None)
        line = reply and reply[reply.rfind("\n", 0, reply.index(text)) + 1 :].partition("\n")[0]
        yield Expectation(f"a reply that holds `{text}`", reply and (line or text), f"no reply holds `{text}`")
    written = [change.path for change in run.effects.files if change.change != "removed"]
    for part in Paths.of(expect.wrote).parts():
        # A cache that happens to match is no proof of work.
        pattern, exact = part.written[0], part.included[0]
        paths = (path for path in written if part.matches(path) and (path == exact or not terms.ignores(path)))
        yield Expectation(f"a write of `{pattern}`", next(paths, None), f"it didn't write `{pattern}`")
    started = [spawn.agent for spawn in run.effects.spawns if spawn.started]
    for agents in Agents.of(expect.spawned).parts():
        agent, names = agents.written[0], filter(agents.matches, started)
        yield Expectation(f"a spawn of `{agent}`", next(names, None), f"it didn't spawn `{agent}`")


def each_expected(wanted: bool | str | tuple[str, ...]) -> list[str]:
    """Blank text is in every reply, so it proves nothing."""
    if isinstance(wanted, bool):
        return [_ANY]
    return [item for item in ([wanted] if isinstance(wanted, str) else wanted) if item.strip()]
