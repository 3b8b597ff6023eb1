"""Finds where the person who attended a run didn't reply as its case does, so that it is no trial of that case."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import msgspec

from harness.console import shortened
from harness.evidence.events import Agreed, Answer, Asked, Called, Final, Said, of_kind
from harness.evidence.snapshot import Code, Problem, Recording, Run
from harness.prose.questions import is_plainly_no, is_plainly_yes
from harness.spec.cases import CaseSpec
from harness.spec.surroundings import UserReply, when_fits

_MAX_QUOTED = 60
_WORDS_OF_A_CHOICE = 3


def with_departures(recording: Recording, spec: CaseSpec) -> Recording:
    deeds = departures(recording.runs[0], spec)
    return with_problems(recording, (Problem(Code.STEERED, f"the person {deed}") for deed in deeds))


def with_problems(recording: Recording, found: Iterable[Problem]) -> Recording:
    (run,) = recording.runs
    outcome = msgspec.structs.replace(run.outcome, coded_problems=(*run.outcome.coded_problems, *found))
    return replace(recording, runs=(replace(run, outcome=outcome),))


def departures(run: Run, spec: CaseSpec) -> Iterator[str]:
    """Each completes "the person ..."."""
    events = run.tape.events
    left = list(map(UserReply.of, spec.replies))
    asked = {(event.call, event.text) for event in of_kind(events, Asked)}
    plans = {event.call for event in of_kind(events, Called) if event.name == "ExitPlanMode"}
    for answer in of_kind(events, Answer):
        beside = (event.text for event in events if event.call == answer.call and isinstance(event, Said | Called))
        message, is_asked = "\n".join([answer.text, *beside]), (answer.call, answer.text) in asked
        typed = shortened(answer.reply, _MAX_QUOTED)
        if reply := _due(left, message, is_asked=is_asked):
            left.remove(reply)
            if not _means_the_same(answer, reply, message, is_a_plan=answer.call in plans):
                yield f"answered `{typed}`, where the case says `{shortened(_words(reply), _MAX_QUOTED)}`"
        elif not is_asked and not spec.user:
            yield f"typed `{typed}`, which answers no question and isn't in the case"
    for final in of_kind(events, Final) if not run.outcome.problems else ():
        if reply := _due(left, final.text, is_asked=run.outcome.ended_on_question):
            yield f"left without the case's reply `{shortened(_words(reply), _MAX_QUOTED)}`"


def _due(left: Sequence[UserReply], message: str, *, is_asked: bool) -> UserReply | None:
    """Gives the reply that an unattended run would get."""
    fitting = [reply for reply in left if reply.when and when_fits(reply.when, message)]
    return next(iter(fitting or [reply for reply in left if is_asked and not reply.when]), None)


def _words(reply: UserReply) -> str:
    return (reply.deny or reply.say or "").strip()


def _means_the_same(answer: Answer, reply: UserReply, message: str, *, is_a_plan: bool) -> bool:
    """A yes, a no and a choice must be kept. Longer words may be the person's own."""
    words, typed = _words(reply), answer.reply.strip()
    if words == typed:
        return True
    if reply.files:  # which are written only at those very words
        return False
    is_no = reply.deny is not None or is_plainly_no(words)
    if is_no or is_plainly_no(typed) or is_a_plan:  # a plan's menu has nothing but yes and no
        return is_no == is_plainly_no(typed)
    if is_plainly_yes(words, answer.text) and isinstance(answer, Agreed):
        return True
    is_choice = len(words.split()) <= _WORDS_OF_A_CHOICE or words in message
    return not is_choice or words.casefold() in typed.casefold()
