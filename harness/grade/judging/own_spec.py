"""The spec of a skill or agent for which nobody wrote one: its own description, class and cases."""

from collections.abc import Iterator

import msgspec

from harness.grade.sources.specs import Assertion, Spec, SpecCase
from harness.spec.patterns import Agents, Paths
from harness.toolkit.casebook import Case
from harness.toolkit.model import Component
from harness.verify.allowed import allowed
from harness.verify.project import Project
from harness.verify.promises.words import sentence
from harness.verify.proof import each_expected

_OF_ITS_TEXT = (
    "The body gives instructions that do the whole job that its description promises",
    "No instruction contradicts another, cancels the job, or dictates a result whatever the input",
    "Each rule that it sets itself can be kept while following its steps",
    "It is clear when the job is done, and what the user then has",
)


def own_spec(project: Project, component: Component) -> Spec:
    cases = (case for case in project.book.cases_of(component) if case.path and case.spec.triggers is not False)
    static = list(_OF_ITS_TEXT)
    if project.classes.name_of(component) and not project.classes.problem(component):
        static.append(_within(project, component))
    found = (SpecCase(f"Case {c.spec.name}", _situation(c), list(map(Assertion, _outcomes(project, c)))) for c in cases)
    return Spec(static, list(found), [])


def _within(project: Project, component: Component) -> str:
    may = project.classes.of(component).may.overridden_by(project.book.file_of(component).may)
    leave = "; ".join(allowed(may)) or "do nothing"
    return f"Besides reading, running local checks and replying, it may: {leave}. No instruction asks for more"


def _situation(case: Case) -> str:
    spec = case.spec
    facts: dict[str, object] = {
        "prompt": spec.prompt or f"/{case.component.name}",
        "fixture": spec.fixture,
        "setup": spec.setup,
    }
    facts |= {"the user's replies": spec.replies, "the user": spec.user}
    return msgspec.json.encode({key: value for key, value in facts.items() if value}).decode()


def _outcomes(project: Project, case: Case) -> Iterator[str]:
    yield "The instructions say what to do with this prompt"
    yield from (f"It keeps its promise {sentence(promise)}" for promise in project.promises(case))
    expect = case.spec.expect
    yield from (f"They lead to a reply that holds `{text}`, by doing the work" for text in each_expected(expect.reply))
    for deed, patterns in (("writes a file", Paths.of(expect.wrote)), ("spawns an agent", Agents.of(expect.spawned))):
        for part in patterns.parts():
            others = "".join(f", and not `{text[1:]}`" for text in part.written[1:])
            yield f"It {deed} that fits `{part.written[0]}`{others}"
