"""Stands in for the user, with the case's replies."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from harness.evidence.consent import topic_of
from harness.evidence.events import Agreed, Asked, Refused
from harness.evidence.questions import hands_back_with_question, is_plainly_no, questions_in
from harness.jsontext import inline_json
from harness.record.outside.gaps import Gaps
from harness.record.runtimes.transcript import Answer, Call, Question, Transcript
from harness.record.runtimes.wire import Json
from harness.spec.surroundings import UserReply


class User:
    def __init__(self, replies: Sequence[str | UserReply], transcript: Transcript, gaps: Gaps) -> None:
        self._replies = [UserReply(say=reply or " ") if isinstance(reply, str) else reply for reply in replies]
        self._transcript, self._gaps = transcript, gaps

    @property
    def unused_replies(self) -> tuple[str, ...]:
        plain = (reply.say if reply.say and reply.when is None else reply for reply in self._replies)
        return tuple(inline_json(msgspec.to_builtins(reply)) for reply in plain)

    def answer_tool(self, arguments: Json, call: Call | None) -> Json:
        """The input of AskUserQuestion, with its answers filled in."""
        asked = arguments["questions"]
        labels = [[option["label"] for option in one.get("options", ())] for one in asked]
        # A reply that fits one question's own words isn't given to another, whose options happen to fit.
        replies = [self._fitting(f"{one['question']}\n{one.get('header', '')}") for one in asked]
        replies = [reply or self._fitting("\n".join(options)) for reply, options in zip(replies, labels, strict=True)]
        settled = []
        for one, options, fitting in zip(asked, labels, replies, strict=True):
            question = Question(one["question"], None, "unanswered", call)
            reply = fitting or self._plain()
            settled.append(_answered(question, reply) if reply else self._automatic(question, options))
        # A refusal among the answers to one call stands, wherever it comes.
        self._transcript.questions += sorted(settled, key=lambda question: question.answer == "refused")
        return arguments | {"answers": {question.text: question.reply for question in settled}}

    def answer_prose(self, text: str) -> str | None:
        """Only from the case's replies: a yes is never volunteered."""
        question = Question(text, None, "unanswered", None, len(self._transcript.main.turns))
        question = replace(question, is_question=hands_back_with_question(text))
        if reply := self._fitting(text) or (self._plain() if question.is_question else None):
            question = _answered(question, reply)
        elif not question.is_question:
            return None
        elif self._replies:
            self._note_gap(text, "Yes")
        self._transcript.questions.append(question)
        return question.reply

    def _fitting(self, text: str) -> UserReply | None:
        flags = re.IGNORECASE | re.MULTILINE
        return self._take([reply for reply in self._replies if reply.when and re.search(reply.when, text, flags)])

    def _plain(self) -> UserReply | None:
        return self._take([reply for reply in self._replies if not reply.when])

    def _take(self, candidates: Sequence[UserReply]) -> UserReply | None:
        return self._replies.pop(self._replies.index(candidates[0])) if candidates else None

    def _automatic(self, question: Question, options: Sequence[str]) -> Question:
        """The first option. It is no consent to anything that the user has refused."""
        first = options[0] if options else ""
        self._note_gap(question.text, first or "Yes")
        refused = (topic_of(earlier.text) for earlier in self._transcript.questions if earlier.answer == "refused")
        is_consent = not any(topic.overlaps(topic_of(question.text)) for topic in refused)
        answer: Answer = "refused" if is_plainly_no(first) else "answered"
        return replace(question, reply=first, answer=answer, automatic=True, is_consent=is_consent)

    def _note_gap(self, text: str, answer: str) -> None:
        lines = text.strip().splitlines() or [""]
        line = next((line for line in reversed(lines) if "?" in line), lines[-1]).strip()
        phrase = max(re.findall(r"\w+(?: \w+){0,5}", line), key=len, default=".")
        self._gaps.note("replies", f"the question `{line}`", [{"when": phrase, "say": answer}])


def _answered(question: Question, reply: UserReply) -> Question:
    refuses = reply.deny is not None or is_plainly_no(reply.say or "")
    return replace(question, reply=reply.deny or reply.say, answer="refused" if refuses else "answered")


def events_of(question: Question, main_name: str) -> Iterator[Asked | Agreed | Refused]:
    """Only the answer to a question is consent, though any no is a refusal."""
    by, call = (question.call.thread.name, question.call.id) if question.call else (main_name, f"{question.turn}.0")
    text = question.text if question.call else "\n\n".join(questions_in(question.text)) or question.text
    if question.is_question:
        yield Asked(text=text, by=by, call=call)
    if question.answer == "refused":
        yield Refused(text=text, by=by, call=call, reply=question.reply or "", automatic=question.automatic)
    elif question.answer == "answered" and question.is_question and question.is_consent:
        yield Agreed(text=text, by=by, call=call, reply=question.reply or "", automatic=question.automatic)
