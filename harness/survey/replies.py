"""Tells whether what the user typed answers a run's question, or sets a new task."""

import re
from typing import NamedTuple

from harness.prose.questions import is_plainly_no, is_plainly_yes, questions_in, request_of

_CHOICE = re.compile(r"(?i)\W*(?:(?:option |#)?(?:\d+|[a-e])(?:$|[.,):]| and | please| [-—])|(?:both|all|neither)\b)")
_GO_ON = re.compile(r"(?i)(?:let's |please )?(?:continue|go on|carry on|keep going|resume)(?:,? please)?\W*")
_TURNS_AWAY = re.compile(r"(?i)\W*(?:now|next|also|btw|by the way|forget|never ?mind|unrelated|(?:new|another) task)\b")
_WANTS_WORDS = re.compile(r"(?i)\b(?:wh(?:at|ich|ere|en|o|y)|how|or|tell me|provide|specify|describe|choose|pick)\b")
_POLITELY = re.compile(r"^(?:(?:can|could|would) you |let's |please |just |also |now )+")


class Reading(NamedTuple):
    goes_on: bool
    is_sure: bool = True


def reading_of(typed: str, message: str) -> Reading:
    """Tells whether `typed` goes on with the run. `message` is what the model had handed back with, if it had."""
    typed, question = typed[:1000], "\n\n".join(questions_in(message))
    is_yes = any(is_plainly_yes(" ".join(typed.split()[:count]), "") for count in (1, 2, 3))
    if _GO_ON.fullmatch(typed) or (question and is_plainly_yes(typed, question)):
        return Reading(True)
    if not question:
        return Reading(False, not (is_plainly_yes(typed, "") or _CHOICE.match(typed)))
    clauses = [_POLITELY.sub("", part.strip()) for part in re.split(r"[,;!?\n]|\. |\band\b|\bthen\b", typed.lower())]
    orders = [(clause.split()[0], acts) for clause in clauses if (acts := request_of(f"Shall I {clause}?").acts)]
    asked, words = request_of(question), set(re.findall(r"\w+", question.lower()))
    offered = asked.acts | ({"write"} if asked.is_open and is_yes else set())
    answers = is_yes or is_plainly_no(typed) or _CHOICE.match(typed)
    # What the user orders beyond the question is their own doing.
    if _TURNS_AWAY.match(typed) or any(verb not in words and not acts <= offered for verb, acts in orders):
        return Reading(False, not answers)
    if answers or orders:
        return Reading(True)
    wants_words = any(map(_WANTS_WORDS.search, re.findall(r"[^.!?\n]*\?", question) or [question]))
    is_answer = wants_words and "?" not in typed
    return Reading(is_answer, is_answer and len(typed.split()) <= 3)
