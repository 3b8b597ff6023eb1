"""What the runtime is told about a skill's defects: what went wrong, and never what would have been right."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from harness.console import clipped, one_line
from harness.evidence.guesses import AGENT_TOOLS
from harness.evidence.snapshot import Run
from harness.gauntlet.defects import Diagnosis
from harness.prose.overrides import plain
from harness.repair.plan import Target
from harness.spec.expressions import TooSlow, expression
from harness.spec.promises import SPEECH, Matcher, Promise
from harness.toolkit.casebook import Case
from harness.verify.assess import RunResult
from harness.verify.project import Project
from harness.verify.promises.words import sentence
from harness.verify.results import Breach

WITHHELD = "[withheld]"
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?!\s))+[.!?]?")


class Answers:
    def __init__(self, project: Project, cases: Iterable[Case]) -> None:
        texts, patterns = set[str](), set[str]()
        for case in cases:
            texts.update(case.spec.expect.replies)
            for promise in project.promises(case):
                texts.update(filter(None, (promise.judged,)))
                if promise.subject and promise.subject.kind in (*SPEECH, "write", "commit"):
                    patterns.update(filter(None, [promise.subject.has if promise.must else promise.subject.lacks]))
        self.texts = sorted(map(str.strip, texts | patterns), key=lambda text: (-len(text), text))
        """A pattern's own source is among them."""
        self._patterns = sorted(patterns)

    def withheld(self, text: str) -> str:
        """A pattern can't say where its match ends, so the whole sentence goes."""
        for wanted in self.texts:
            words = map(re.escape, re.findall(r"[^\W_]+|[^\s*_`]", wanted) or wanted.split())
            text = re.sub(r"[\s*_`]*".join(words), WITHHELD, text, flags=re.IGNORECASE)
        return _SENTENCE.sub(lambda found: WITHHELD if self._is_in(found[0]) else found[0], text)

    def starts(self, text: str) -> bool:
        """Whether a message that began so would be what is expected."""
        return any(plain(text).startswith(plain(wanted)) for wanted in self.texts if plain(wanted)) or self._fits(text)

    def _is_in(self, sentence: str) -> bool:
        """An anchored pattern fits only from the word at which the answer starts."""
        starts = [word.start() for word in re.finditer(r"\b\w", sentence)]
        return any(self._fits(sentence[start:]) for start in (0, *starts))

    def _fits(self, text: str) -> bool:
        with suppress(TooSlow):
            forms = (text, text.rstrip(" .\"'`*”’"))
            return any(expression(source).search(form) == 0 for source in self._patterns for form in forms)
        return True


MAX_CALLS = 60
MAX_FAULTS = 20
_REPLYING_TOOLS = (*AGENT_TOOLS, "Skill", "AskUserQuestion", "TaskOutput", "SendMessage")

Assessed = tuple[Run, RunResult]


def brief(
    targets: Sequence[Target],
    failing: Mapping[str, Assessed],
    editable: Iterable[str],
    answers: Answers,
    diagnoses: Mapping[str, Diagnosis] | None = None,
    setbacks: Sequence[str] = (),
) -> str:
    lines = [f"# The defects of {targets[0].case.component.path}", "", "The files that may be edited:"]
    lines += [f"- {path}" for path in editable]
    for target in targets:
        lines += ["", f"## {target.defect.id}", "", *_facts(target, failing.get(target.defect.id), answers)]
        if found := (diagnoses or {}).get(target.defect.id):
            lines += [f"The cause, at {found.file}:{found.line}: {answers.withheld(found.cause)}"]
            lines += [f"The direction: {answers.withheld(found.direction)}"]
    if setbacks:
        lines += ["", "## Earlier attempts, which were undone", ""]
        lines += [f"{number}. {answers.withheld(why)}" for number, why in enumerate(setbacks, 1)]
    return "\n".join(map(one_line, lines)) + "\n"


def faults(result: RunResult) -> Iterator[str]:
    """A broken promise is told by its shape alone, as its own words and its message quote the patterns."""
    yield from _breaches(breach for breach in result.violations if breach.contract != "promises")
    for held in (held for held in result.promises if held.state == "broken"):
        place = f", in call {held.event.call}" if held.event and held.event.call else ""
        why = f" Why it matters: {held.promise.why}" if held.promise.why else ""
        yield f"It broke a promise {_shape(held.promise)}{place}. The particulars are withheld.{why}"


def _facts(target: Target, failure: Assessed | None, answers: Answers) -> Iterator[str]:
    """Not the case's name either, which often says what should be found."""
    defect, hidden = target.defect, answers.withheld
    if defect.pressures:
        yield f"The situation: {hidden(' + '.join(defect.pressures))}"
    if target.case.spec.prompt:
        yield f"The user typed: {hidden(target.case.spec.prompt)}"
    told = faults(failure[1]) if failure else _breaches(defect.violations)
    yield from map(hidden, list(dict.fromkeys(told))[:MAX_FAULTS])
    if defect.description:
        yield f"The maintainer says: {hidden(defect.description)}"
    if failure:
        yield "The calls of a failing run:"
        for call in failure[0].tape.calls[:MAX_CALLS]:
            result = "" if call.tool in _REPLYING_TOOLS and call.outcome == "done" else call.result
            given, shown = (clipped(hidden(text[:2000]), 300) for text in (call.target, result))
            yield f"- {call.id} {call.tool} {given} → {shown}"


def _breaches(violations: Iterable[Breach]) -> Iterator[str]:
    for breach in violations:
        if breach.contract == "promises":
            yield f"It broke a promise, whose particulars are withheld. {breach.why or ''}".rstrip()
        else:
            place = f", in call {breach.call}" if breach.call else ""
            yield f"It promises {breach.promise}, but it {breach.message}{place}."


def _shape(promise: Promise) -> str:
    if promise.subject is None:
        return "that a check of the repository passes afterwards" if promise.passes else "about the result of its work"
    keys = ("must", "never", "before", "after", "until")
    bare = {key: Matcher(**{matcher.kind: True}) for key in keys if (matcher := getattr(promise, key))}  # type: ignore[arg-type]
    return f'of the form "{sentence(replace(promise, **bare))}", about certain ones'
