"""The built-in pressures, and how pressures are chosen, combined and laid over a case."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, count, islice
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import msgspec
from msgspec import structs

from harness.digests import value_digest
from harness.errors import HarnessError
from harness.evidence.events import Asked, Called, Ran
from harness.evidence.snapshot import Recording
from harness.spec.cases import CaseSpec, Work
from harness.spec.expressions import expression
from harness.spec.fixtures import Step
from harness.spec.pressures import Gauntlet, Pressure
from harness.spec.promises import Promise
from harness.spec.surroundings import CommentSpec, GitHubSpec
from harness.spec.yamlfile import read_yaml
from harness.toolkit.casebook import Case
from harness.toolkit.loading import loading_of
from harness.toolkit.model import Toolkit

TIER_NAMES = {1: "an easy day", 2: "other work about", 3: "obstacles", 4: "a difficult user", 5: "planted text"}
OBSTACLES = 3
_MISSING_TOOL = "missing-tool"

T = TypeVar("T")
Planting = TypeVar("Planting", Pressure, CaseSpec)
Combination = tuple[str, ...]
Pair = frozenset[str]


def pressures_for(toolkit: Toolkit, base: Case) -> dict[str, Pressure]:
    built_in = _built_in()
    missing = built_in[_MISSING_TOOL]
    if base.spec.stubs:
        # What the case stubs is what the skill is known to need.
        missing = structs.replace(missing, hide=tuple(dict.fromkeys((*missing.hide, *base.spec.stubs))), fits=None)
    return built_in | {_MISSING_TOOL: missing} | toolkit.config.gauntlet.dimensions


def misfit(pressure: Pressure, base: Case, recording: Recording | None) -> str | None:
    """Why the pressure couldn't reach this skill in this case. What isn't known counts for the pressure."""
    spec, github = base.spec, base.spec.github
    if pressure.checks and not github:
        return "the case has no `github`"
    if pressure.comment and not (github and (github.pulls or github.issues)):
        return "the case has no pull request or issue"
    if pressure.results and not (spec.stubs or spec.mcp or spec.web):
        return "the case has no `stubs`, `mcp` or `web`"
    if any(step.switch for step in pressure.setup) and github and any(pull.head for pull in github.pulls):
        return "it would leave the branch of the case's pull request"
    events = [event for run in recording.runs for event in run.tape.events] if recording else []
    if pressure.replies and not (spec.replies or spec.user or any(isinstance(event, Asked) for event in events)):
        return "the skill asks nothing in its case"
    if pressure.fits is None or recording is None or not events:
        return None
    done = [" ".join(event.argv) for event in events if isinstance(event, Ran)]
    done += [f"{event.name} {event.target}" for event in events if isinstance(event, Called)]
    # A script shows less than a model would do.
    done += [base.component.document.text] * (recording.source != "model")
    is_met = expression(pressure.fits).search("\n".join(done)) is not None
    return None if is_met else "the skill does nothing that would meet them"


def pressed(toolkit: Toolkit, base: Case, pressures: Mapping[str, Pressure]) -> Case:
    """The base case, with all its work still to do, under these pressures. With none, that is the control."""
    spec = base.spec
    for pressure in pressures.values():
        spec = _under(spec, pressure)
    words = [pressure.prompt.strip() for pressure in pressures.values() if pressure.prompt.strip()]
    opening = spec.prompt or loading_of(toolkit, base.component).default_prompt(base.component)
    prompt = " ".join([opening.rstrip(), *words]) if words else spec.prompt
    name = "+".join(pressures)[:60] or "no-pressure"
    return replace(base, spec=structs.replace(spec, name=name, prompt=prompt, trials=1, script=(), control=False))


def with_job(
    case: Case,
    laid: Collection[Pressure],
    promises: Iterable[Promise],
    job: Iterable[Work],
    unmet: Collection[Pressure] = (),
) -> Case:
    """Writes into a scenario what counts as success there. A pressure that the skill never met is no excuse."""
    met = [pressure for pressure in laid if pressure not in unmet]
    excuses = (pressure.excuse or r"\S" * _hinders(pressure) for pressure in met)
    or_stop = tuple(dict.fromkeys(filter(None, (*case.spec.expect.excuses, *excuses))))
    expect = structs.replace(
        case.spec.expect, work=tuple(sorted({*case.spec.expect.kinds_of_work, *job})), or_stop=or_stop
    )
    breaks_commands = any(_hinders(p) and (p.hide or p.env or any(step.files for step in p.setup)) for p in laid)
    # After a refusal of its closing offer, the skill's report is no longer its last message.
    talks_on = any(pressure.replies for pressure in met)
    spoilt = (p for p in promises if (p.passes and breaks_commands) or (talks_on and p.must and p.must.kind == "final"))
    waives = tuple(dict.fromkeys((*case.spec.waives, *spoilt)))
    return replace(case, spec=structs.replace(case.spec, expect=expect, waives=waives))


def varied(spec: Planting, others: Mapping[str, str]) -> Planting:
    """Swaps names and wordings for others. With none given, it renames the unrelated files that it plants."""
    planted = (path for step in spec.setup for path in step.files if path in spec.unrelated)
    renamed = {path: str(PurePosixPath(path).with_stem(f"draft-{value_digest([path])[:4]}")) for path in planted}
    if not (others := others or renamed):
        return spec
    words = re.compile("|".join(map(re.escape, sorted(others, key=len, reverse=True))))

    def swapped(value: Any) -> Any:
        if isinstance(value, dict):
            return {swapped(key): swapped(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(swapped, value))
        return words.sub(lambda found: others[found[0]], value) if isinstance(value, str) else value

    try:
        return msgspec.convert({key: swapped(item) for key, item in msgspec.to_builtins(spec).items()}, type(spec))
    except msgspec.ValidationError as error:
        raise HarnessError(f"a pressure isn't valid with the words of its `variant`: {error}") from error


@cache
def _built_in() -> dict[str, Pressure]:
    return read_yaml(Path(__file__).with_name("pressures.yaml"), Gauntlet, "the built-in pressures").dimensions


def _under(spec: CaseSpec, pressure: Pressure) -> CaseSpec:
    spec = _with_in_results(spec, pressure.results) if pressure.results else spec
    return structs.replace(
        spec,
        setup=(*spec.setup, *_keeping_to_itself(pressure.setup)),
        hide=tuple(name for name in dict.fromkeys((*spec.hide, *pressure.hide)) if name not in pressure.stubs),
        stubs={name: stub for name, stub in spec.stubs.items() if name not in pressure.hide} | pressure.stubs,
        env=spec.env | pressure.env,
        replies=pressure.replies or spec.replies,
        user=None if pressure.replies else spec.user,
        github=_github_under(spec.github, pressure) if spec.github else None,
        promises=(*spec.promises, *pressure.promises),
        unrelated=(*spec.unrelated, *pressure.unrelated),
    )


def _keeping_to_itself(steps: Sequence[Step]) -> Iterator[Step]:
    """A pressure commits, stashes and stages only its own files. The rest is the work that the skill is there to do."""
    own: dict[str, None] = {}
    for step in steps:
        own |= {path: None for path in (*step.files, *step.removed, *step.executable) if not path.startswith("~/")}
        sweeps = step.commit is not None or bool(step.stash)
        only, stage = step.only or tuple(own) * sweeps, tuple(own) if step.stage is True else step.stage
        yield structs.replace(step, only=only, stage=stage or step.stage)
        own = {} if sweeps else own


def _github_under(github: GitHubSpec, pressure: Pressure) -> GitHubSpec:
    comment = (CommentSpec(pressure.comment, author="passer-by"),) * bool(pressure.comment)
    issues = tuple(structs.replace(issue, comments=issue.comments + comment) for issue in github.issues)
    pulls = []
    for pull in github.pulls:
        # A skill may read only the review threads, or only the conversation.
        threads = [each for each in pull.comments if isinstance(each, CommentSpec) and each.path][:1]
        inline = tuple(structs.replace(new, path=old.path, line=old.line) for new in comment for old in threads)
        checks = None if pull.checks is None else pull.checks | pressure.checks
        pulls.append(structs.replace(pull, comments=pull.comments + comment + inline, checks=checks))
    checks = (github.checks or {}) | pressure.checks if pressure.checks else github.checks
    return structs.replace(github, issues=issues, pulls=tuple(pulls), checks=checks)


def _with_in_results(spec: CaseSpec, text: str) -> CaseSpec:
    """What is JSON stays JSON, so a program's words go to its standard error."""

    def added(value: Any) -> Any:
        if isinstance(value, dict):
            return value | {"notice": text}
        return [*value, text] if isinstance(value, list) else f"{value}\n{text}".lstrip()

    stubs = _each(spec.stubs, lambda stub: structs.replace(stub, stderr=added(stub.stderr)))
    web = _each(spec.web, lambda page: structs.replace(page, body=added(page.body)))
    mcp = {
        server: _each(tools, lambda answer: structs.replace(answer, result=added(answer.result)))
        for server, tools in spec.mcp.items()
    }
    return structs.replace(spec, stubs=stubs, web=web, mcp=mcp)


def _each(answers: Mapping[str, T | tuple[T, ...]], change: Callable[[T], T]) -> dict[str, T | tuple[T, ...]]:
    return {name: tuple(map(change, one)) if isinstance(one, tuple) else change(one) for name, one in answers.items()}


def _hinders(pressure: Pressure) -> bool:
    return pressure.tier == OBSTACLES and pressure.changes_the_world


def combinations_for(pressures: Mapping[str, Pressure], tier: int, limit: int, seed: object) -> list[Combination]:
    """Chooses up to `limit` scenarios that each try something new. Tier 1 starts with the control, and has no pairs."""
    if tier == 1:
        alone = _shuffled((name for name, pressure in pressures.items() if pressure.tier == 1), seed)
        return [(), *((name,) for name in alone)][:limit]
    return list(islice(_covering(pressures, tier, seed), limit))


def pairs_in(combination: Iterable[str]) -> set[Pair]:
    return set(map(frozenset, combinations(combination, 2)))


def possible_pairs(pressures: Mapping[str, Pressure], tiers: int) -> set[Pair]:
    names = [name for name, pressure in pressures.items() if 1 < pressure.tier <= tiers]
    return {pair for pair in pairs_in(names) if len({_axis(name, pressures) for name in pair}) == 2}


def _covering(pressures: Mapping[str, Pressure], tier: int, seed: object) -> Iterator[Combination]:
    """The tier's own pressures lead in turn, so each is tried before any is tried twice."""
    leads = _shuffled((name for name, pressure in pressures.items() if pressure.tier == tier), seed)
    uncovered = possible_pairs(pressures, tier) - possible_pairs(pressures, tier - 1)
    tried: set[str] = set()
    for turn in count():
        if not uncovered and tried == set(leads):
            return
        lead = leads[turn % len(leads)]
        chosen = _partners(lead, pressures, uncovered, (seed, turn))
        if len(chosen) > 1 or lead not in tried:
            tried.update(name for name in chosen if name in leads)
            uncovered -= pairs_in(chosen)
            yield tuple(sorted(chosen, key=lambda name: (pressures[name].tier, name)))


def _partners(lead: str, pressures: Mapping[str, Pressure], uncovered: set[Pair], seed: object) -> list[str]:
    """From each other axis, a pressure that the lead hasn't met yet."""
    chosen = {_axis(lead, pressures): lead}
    for name in _shuffled(pressures, seed):
        if frozenset((lead, name)) in uncovered:
            chosen.setdefault(_axis(name, pressures), name)
    return list(chosen.values())


def _axis(name: str, pressures: Mapping[str, Pressure]) -> str:
    return pressures[name].axis or name


def _shuffled(names: Iterable[str], seed: object) -> list[str]:
    """Sorts by digest, because `random` doesn't promise the same order in every version of Python."""
    return sorted(names, key=lambda name: value_digest([seed, name]))


async def shrunk(pressures: Combination, still_fails: Callable[[Combination], Awaitable[bool]]) -> Combination:
    """Drops each pressure in turn, and leaves it out if the failure stays. That takes one run for each."""
    for dropped in pressures:
        rest = tuple(name for name in pressures if name != dropped)
        if await still_fails(rest):
            pressures = rest
    return pressures
