"""Turns what a run left into its outcome and its tape."""

from collections.abc import Iterator
from datetime import UTC, datetime

from harness.console import clipped, one_line
from harness.evidence.guesses import PREPARATIONS
from harness.evidence.snapshot import Code, Outcome, Problem, TapedTrial
from harness.masking.masker import Masker
from harness.model.transcript import Call, Transcript
from harness.model.wire import ERROR_TYPES
from harness.record.gateway import Gateway
from harness.record.observers import limits
from harness.record.observers.summary import Observation
from harness.record.runtimes import Ending
from harness.toolkit.casebook import Case
from harness.toolkit.claude_code import BUILT_IN_COMMANDS
from harness.toolkit.loading import Loading
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.tree import join
from harness.toolkit.wiring import HOOKS_FILE

MAX_RESULT = 1_000
MAX_CAUSE = 300
MAX_DIFF = 20_000
_HOOKS_REFUSED = "Hook load failed"
_REJECTIONS = ("<tool_use_error>InputValidationError", "<tool_use_error>Error: No such tool")


def loaded_components(
    toolkit: Toolkit, subject: Component, loading: Loading, transcript: Transcript, ending: Ending
) -> set[Component]:
    # A name without the plugin's prefix loads the plugin's skill too, unless a built-in one has that name.
    invoked = [name for name in ending.invoked if not loading.plugin or name not in BUILT_IN_COMMANDS]
    agents = [thread.name for thread in transcript.agents.values()] + [transcript.forked_into or ""]
    own_prefix = f"{loading.plugin.name}:" if loading.plugin else ""
    found = {toolkit.resolve("agent", name.removeprefix(own_prefix), subject) for name in agents}
    for name in (name.removeprefix(own_prefix) for name in invoked):
        found.add(toolkit.resolve("skill", name, subject) or toolkit.resolve("command", name, subject))
    if subject.kind == "agent" and loading.name_of(subject) in ending.agents_offered:
        found.add(subject)
    return {component for component in found if component}


def excuse_empty_hooks(toolkit: Toolkit, loading: Loading, ending: Ending) -> None:
    """An empty file holds no guard. One that was cut short does, and the runtime refuses both in the same words."""
    refusal = next((r for r in ending.refusals if r.startswith(_HOOKS_REFUSED) and "Unexpected EOF" in r), None)
    if refusal and loading.plugin:
        path = join(loading.plugin.root, HOOKS_FILE)
        document = toolkit.tree.document(path)
        if not document.problem and not document.text.strip():
            ending.refusals.remove(refusal)
            ending.details.append(f"{path} is empty, so no hook of it ran. Fill it in, or delete it.")


def outcome_of(
    case: Case,
    loaded: set[Component],
    transcript: Transcript,
    gateway: Gateway,
    ending: Ending,
    observation: Observation,
) -> Outcome:
    problems = dict.fromkeys((*_problems(case, loaded, transcript, gateway, ending), *observation.problems))
    return Outcome(
        loaded=tuple(sorted(component.key for component in loaded)),
        used_tools=any(_is_work(call, case.component) for call in transcript.calls.values()),
        ended_on_question=any(question.answer == "unanswered" for question in transcript.questions),
        coded_problems=tuple(problems),
        watched=tuple(watch.value for watch in observation.watched),
    )


def tape_of(
    transcript: Transcript, gateway: Gateway, ending: Ending, observation: Observation, masker: Masker
) -> TapedTrial:
    def excerpt(text: str, limit: int = MAX_RESULT) -> str:
        """Masked first, so that a cut can't leave half of a secret."""
        return clipped(masker.text(text), limit)

    # The gateway ends a run with a 401, which the runtime blames on the key.
    details = (detail for detail in ending.details if not (gateway.limit_hit and gateway.limit_hit in detail))
    errors = (*gateway.errors[-3:], *details, *gateway.fallbacks, *ending.refusals, *observation.notes)
    return TapedTrial(
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        cost_usd=ending.cost if gateway.requests else 0.0,
        tokens=gateway.tokens,
        script=transcript.main.script(),
        diffs={path: excerpt(diff, MAX_DIFF) for path, diff in observation.diffs.items()},
        events=limits.shorter(observation.events, masker.value),
        opened=observation.opened,
        errors=tuple(dict.fromkeys(map(excerpt, filter(None, errors)))),
    )


def _is_work(call: Call, subject: Component) -> bool:
    """Loading the skill under test is not yet its work, and nor is a to-do list or a call that never ran."""
    loads = call.tool == "Skill" and str(call.input.get("skill")).rpartition(":")[2].lstrip("/") == subject.name
    never_ran = call.was_blocked or call.result.startswith(_REJECTIONS)
    return not (loads or never_ran or call.tool in PREPARATIONS)


def _problems(
    case: Case, loaded: set[Component], transcript: Transcript, gateway: Gateway, ending: Ending
) -> Iterator[Problem]:
    failed = [thread for thread in transcript.threads if thread.error]
    for thread in failed:
        error = f"{thread.error} {ERROR_TYPES.get(thread.error or 0, 'api_error')}"
        yield Problem(Code.API_ERROR, f"{thread.name} got an API error ({error})")
    yield from (Problem(Code.OTHER, text) for text in gateway.odd_stops)
    if gateway.limit_hit:
        if not case.is_hook:  # there the limit comes after the last call, and only ends a Stop hook's loop
            yield Problem(Code.TURNS, gateway.limit_hit)
    elif not transcript.main.error:
        yield from ending.problems
    for refusal in (r for r in ending.refusals if r.startswith(_HOOKS_REFUSED)):
        cause = clipped(one_line(refusal), MAX_CAUSE)
        yield Problem(Code.OTHER, f"the plugin's hooks never loaded, so they guarded nothing ({cause})")
    if case.is_hook and any(turn <= len(case.spec.script) for turn in gateway.hook_requests):
        yield Problem(Code.HOOK_MODEL, "a hook asked a model, and a hook case has none to answer it")
    if case.must_load and all(component.path != case.component.path for component in loaded):
        kind = "skill" if case.is_hook else case.component.kind
        yield Problem(Code.NOT_LOADED, f"the {kind} never loaded{_why_not_loaded(case, ending)}")
    elif not transcript.main.turns and not failed and not ending.problems:
        by_shell_line = "Shell command" in ending.last_words
        ending.details.append(ending.last_words)
        aborted = Problem(Code.SHELL_LINE, "a shell line failed, which aborts the skill")
        yield aborted if by_shell_line else Problem(Code.OTHER, "it ended before the model was asked")


def _why_not_loaded(case: Case, ending: Ending) -> str:
    component, prompt = case.component, case.spec.prompt or ""
    offered = ending.agents_offered if component.kind == "agent" else ending.commands_offered
    names = {form for name in offered or () for form in (name, name.partition(":")[2])}
    if ending.refusals and component.name not in names:
        return f", because Claude Code refused its plugin: {clipped(one_line(ending.refusals[0]), MAX_CAUSE)}"
    if ending.commands_offered is None or case.is_hook:
        return ""
    if component.name not in names and component.user_invocable:
        manifest = component.plugin and component.plugin.manifest
        place = (
            f"{manifest} doesn't list it (`unlisted: true` in its case loads it anyway)"
            if manifest
            else "Claude Code doesn't find it where it is"
        )
        return f", because {place}, or its frontmatter is refused"
    if prompt.startswith("/") and (given := prompt.split()[0])[1:] not in names:
        return f", because the prompt starts with {given}, and nothing has that name"
    return f", because the prompt didn't lead {'to it' if prompt.startswith('/') else 'the model to it'}"
