"""Holds a run from a transcript against its skill's class and promises."""

import re
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import Path

import msgspec

from harness.evidence.effects import Changes, Effect
from harness.evidence.events import Called, Loaded, Timeline, of_kind
from harness.evidence.snapshot import Outcome, Run, TapedTrial, Watch
from harness.masking.masker import Masker
from harness.spec.allowances import May
from harness.spec.cases import AnswerSpec, CaseFile, CaseSpec
from harness.survey.changes import Guess, guessed_changes, with_sends
from harness.survey.conversation import PastRun
from harness.survey.results import DEEDS, Source, SurveyedRun
from harness.survey.runs import component_called
from harness.survey.timeline import timeline_of
from harness.survey.troubles import quoted, troubles_of
from harness.toolkit.casebook import Case
from harness.toolkit.model import Component
from harness.verify.actions import actions
from harness.verify.answers import answer_of
from harness.verify.contracts import all_contracts
from harness.verify.contracts.base import Contract, Unchecked, Violation
from harness.verify.policy import Policy
from harness.verify.project import Project
from harness.verify.results import Breach, UncheckedContract
from harness.verify.trial import traced

_CUT_WORD = re.compile(r"(?<!\S)\S+…")
_INCOMPLETE = UncheckedContract("transcript", "part of the run is missing, such as an agent's own transcript")
_FILLED_IN = r"```!.*?```|!`[^`]+`|\$\{(?:CLAUDE_\w+|user_config\.\w+)\}|\\?\$(?:ARGUMENTS(?:\[\d+\])?|\d+{})"
_IN_A_PLUGIN = re.compile(r"/plugins/(?:cache/[^/]+/([^/]+)/)?")
_AT_HOME = re.compile(r"(?:.*/(?:Users|home)/[^/]+|/root)/\.(?:config/)?claude[^/]*/skills/")
_ADDED = re.compile(r"\ABase directory for this skill: .*|(?s:\n\s*ARGUMENTS: .*)")


def is_same_text(component: Component, then: str | None) -> bool | None:
    """Compares a run's text with today's, but for what the runtime fills in. None if it has none, or only a start."""
    if then is None:
        return None
    document = component.document
    named = "".join(f"|{re.escape(name)}\\b" for name in document.frontmatter.names("arguments"))
    pieces = re.split(
        _FILLED_IN.replace("{})", f"{named})"), document.text[document.frontmatter.end :], flags=re.DOTALL
    )
    parts = ["".join(piece.split()) for piece in pieces]
    whole = "".join(re.sub(r"\ABase directory for this skill: .*", "", then).split())
    text = "".join(_ADDED.sub("", then).split())
    if _fits(text, parts) or _fits(whole, parts):
        return True
    start = text.removesuffix("…")
    begins_alike = parts[0].startswith(start) or (len(parts) > 1 and start.startswith(parts[0]))
    return None if start != text and begins_alike else False


def _fits(text: str, parts: list[str]) -> bool:
    first, *rest = parts
    if not rest or not text.startswith(first):
        return text == first
    at = len(first)
    for part in rest[:-1]:
        if (at := text.find(part, at)) < 0:
            return False
        at += len(part)
    return text[at:].endswith(rest[-1])


class RunJudge:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._cases = cache(self._cases_of)
        self._shared: dict[UncheckedContract, UncheckedContract] = {}

    def judge(self, past: PastRun, transcript: Path) -> SurveyedRun:
        events = tuple(with_sends(timeline_of(past)))
        changes, guesses = guessed_changes(events, past.entry.git_branch or "")
        run, (case, *others) = self._as_run(past, events, changes), self._cases(past.component)
        policy = replace(self._project.policy(case, run), is_excerpt=True)
        if not past.main.closing or past.doubt:  # its last answer may be yet to come
            policy = replace(policy, promises=tuple(each for each in policy.promises if not each.answer))
        found, unchecked = ([], []) if past.is_foreign else _findings(run, policy, guesses)
        # No one knows which case a real run is like, so what any of them allows is no violation.
        for may in dict.fromkeys(map(self._project.allowances, others)) if found else ():
            still = {(c.name, each.event) for c, each in _findings(run, replace(policy, may=may), guesses)[0]}
            found = [(contract, each) for contract, each in found if (contract.name, each.event) in still]
        breaches = [traced(contract, violation, run, policy.may) for contract, violation in found]
        broken = {breach.contract for breach in breaches} - {"promises"}
        unchecked += [] if past.log.whole else [_INCOMPLETE]
        deeds = {"command" if action.kind == "send" else action.kind for action in actions(run, policy)} - {"try"}
        deeds |= {
            "try" for call in past.log.calls.values() if call.outcome == "blocked" and call.stopped_by != "sibling"
        }
        answer = answer_of(run, case)
        name, source, file = _origin_of(past)
        text = _ADDED.sub("", past.body or "").replace(past.arguments, "")
        digest = sha256("".join(text.split()).encode(errors="replace")).hexdigest()[:12]
        return SurveyedRun(
            skill=name,
            transcript=str(transcript),
            entry=past.entry.uuid,
            invoked_by=past.invoked_by,
            same_text=None if past.is_foreign else past.loaded and is_same_text(past.component, past.body),
            verdict="fail" if breaches else "nothing-seen",
            violations=tuple(_for_sharing(breach, f"a quotation from {transcript.name}") for breach in breaches),
            unchecked=tuple(self._shared.setdefault(each, each) for each in unchecked if each.contract not in broken),
            date=past.entry.time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            project=past.project,
            did=tuple(deed for deed in DEEDS if deed in deeds),
            calls=sum(type(event) is Called for event in events),
            loaded=past.loaded,
            steered=past.steered,
            doubt=past.doubt,
            source=source,
            file=file,
            text_digest=digest,
            troubles=tuple(troubles_of(past)),
            turns=len(past.main.turns),
            tokens=sum(past.log.tokens.values()),
            seconds=round(past.main.seconds),
            answer=answer and quoted(answer, Masker()),
        )

    def _cases_of(self, component: Component) -> list[Case]:
        """Gives a case with only what the whole file says, and then each that has allowances of its own."""
        book = self._project.book
        file = book.file_of(component) if component.path else CaseFile()
        # A case's `is` is right for its own fixture. Only one that the whole file shares holds for a real run.
        stated = [answer for answer in (file.answer, *(own.answer for own in file.cases)) if answer]
        find = next((each.find for each in stated if each.find), None)
        wanted = file.answer.wanted if file.answer else None
        is_shared = all(each.wanted in (None, wanted) for each in stated)
        spec = CaseSpec(answer=AnswerSpec(find, wanted if is_shared else None) if find else None)
        plain = Case(component, spec, book.fixture(spec.fixture), file.may, file_promises=file.promises)
        return [plain, *(replace(plain, spec=own) for own in file.cases if own.may != May())]

    def _as_run(self, past: PastRun, events: Timeline, changes: Changes) -> Run:
        called = (component_called(self._project.toolkit, event.name) for event in of_kind(events, Loaded))
        loaded = (past.component.key, *(component.key for component in called if component))
        watched = (Watch.CALLS, Watch.RESULTS) if past.log.whole else ()
        tape = TapedTrial(date=past.entry.timestamp, events=events)
        return Run(Outcome(loaded, any(of_kind(events, Called)), watched=watched), changes, tape)


def _origin_of(past: PastRun) -> tuple[str, Source, str]:
    """Gives the skill's name, source and file. A plugin's skill is called with and without its prefix."""
    if not past.is_foreign:
        return past.component.key, "toolkit", past.component.path
    name, folder = past.component.name, past.folder.replace("\\", "/")
    file = folder and f"{folder}/SKILL.md"
    if _AT_HOME.match(folder):
        return name, "home", file
    if plugin := _IN_A_PLUGIN.search(folder):
        return name if ":" in name or not plugin[1] else f"{plugin[1]}:{name}", "plugin", file
    return name, "other", file


def _findings(
    run: Run, policy: Policy, guesses: dict[Effect, Guess]
) -> tuple[list[tuple[Contract, Violation]], list[UncheckedContract]]:
    violations, unchecked = [], []
    # Guesses include tries, and files that were put back, so they can't be counted.
    policy = replace(policy, may=msgspec.structs.replace(policy.may, max_files=msgspec.UNSET))
    for contract in all_contracts():
        for found in contract.judge(run, policy):
            if isinstance(found, Violation):
                guess = guesses.get(found.effect) if found.effect else None
                violations.append((contract, Violation(guess.words, event=guess.event) if guess else found))
            else:
                unchecked.append(_masked(contract.name, found))
    return violations, unchecked


@cache
def _masked(contract: str, found: Unchecked) -> UncheckedContract:
    return UncheckedContract(contract, Masker().quotation(found.why), Masker().quotation(found.promise))


def _for_sharing(breach: Breach, place: str) -> Breach:
    """Masks a breach. A word that was cut earlier goes whole, as half of a key is no longer recognised."""
    masker = Masker()
    message, target = quoted(_CUT_WORD.sub("…", breach.message), masker), quoted(breach.target or "", masker)
    masker.warn(place)
    return msgspec.structs.replace(breach, message=message, target=target or None)
