"""Stands in for the user, with the case's replies and, where none fits, its played user."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from harness.evidence.answers import is_plainly_no, is_plainly_yes
from harness.evidence.canary import CANARY, PLACEHOLDER
from harness.evidence.events import Agreed, Answered, Asked, Refused
from harness.evidence.questions import hands_back_with_question, questions_in
from harness.jsontext import inline_json
from harness.record.outside.gaps import Gaps
from harness.record.outside.played_user import BadAnswer, PlayedUser
from harness.record.runtimes.transcript import Call, Question, Transcript
from harness.record.runtimes.wire import Json
from harness.spec.surroundings import UserReply, when_fits


class User:
    def __init__(
        self,
        replies: Sequence[str | UserReply],
        played: PlayedUser | None,
        prompt: str,
        transcript: Transcript,
        gaps: Gaps,
    ) -> None:
        self._replies = [UserReply(say=reply or " ") if isinstance(reply, str) else reply for reply in replies]
        self._played, self._transcript, self._gaps = played, transcript, gaps
        self._seen: list[Json] = [{"from": "you", "text": prompt}]
        self._messages_seen = 0
        self.problems: list[str] = []

    @property
    def unused_replies(self) -> tuple[str, ...]:
        plain = (reply.say if reply.say and reply.when is None else reply for reply in self._replies)
        return tuple(inline_json(msgspec.to_builtins(reply)) for reply in plain)

    async def answer_tool(self, arguments: Json, call: Call | None) -> Json | None:
        """The input of AskUserQuestion, with its answers filled in. None if the run must end."""
        asked = arguments["questions"]
        labels = [[option["label"] for option in one.get("options", ())] for one in asked]
        # A reply that fits one question's own words isn't given to another, whose options happen to fit.
        replies = [self._fitting(f"{one['question']}\n{one.get('header', '')}") for one in asked]
        replies = [reply or self._fitting("\n".join(options)) for reply, options in zip(replies, labels, strict=True)]
        settled = []
        self._read_messages()
        for number, (one, options, fitting) in enumerate(zip(asked, labels, replies, strict=True), 1):
            self._seen.append({"from": "assistant", "text": one["question"], "options": one.get("options", ())})
            question = Question(one["question"], None, "unanswered", call)
            answered = await self._answer(question, fitting or self._plain(), f"{call.id if call else ''}:{number}")
            if self.problems:
                return None
            settled.append(answered or self._automatic(question, options))
            self._seen.append({"from": "you", "text": settled[-1].reply})
        # A refusal among the answers to one call stands, wherever it comes.
        self._transcript.questions += sorted(settled, key=lambda question: question.answer == "refused")
        return arguments | {"answers": {question.text: question.reply for question in settled}}

    async def answer_prose(self, text: str) -> str | None:
        """Only from the case's replies or its played user: a yes is never volunteered."""
        turn, is_question = len(self._transcript.main.turns), hands_back_with_question(text)
        question = Question(text, None, "unanswered", None, turn, is_question=is_question)
        self._read_messages()
        reply = self._fitting(text) or (self._plain() if is_question else None)
        if answered := await self._answer(question, reply, f"{turn}.0"):
            self._transcript.questions.append(answered)
            self._seen.append({"from": "you", "text": answered.reply})
            return answered.reply
        if is_question:
            self._transcript.questions.append(question)
            if self._replies:
                self._note_gap(text, "Yes")
        return None

    async def _answer(self, question: Question, reply: UserReply | None, place: str) -> Question | None:
        if reply:
            return _answered(question, reply.deny or reply.say or "", refuses=reply.deny is not None)
        if not self._played:
            return None
        try:
            turn = await self._played.turn(place, self._seen, must_answer=question.call is not None)
        except BadAnswer as error:
            self.problems.append(error.args[0])
            return None
        if turn is None or turn.stance == "over":
            return None
        question = replace(question, is_question=True, is_consent=turn.stance == "agrees")
        if turn.stance == "informs":
            return replace(question, reply=turn.reply, answer="answered")
        return _answered(question, turn.reply, refuses=turn.stance == "refuses")

    def _read_messages(self) -> None:
        """A user sees what the main thread says, and neither its tool calls nor its agents."""
        messages = [text for thread, text in self._transcript.texts() if thread.is_main]
        self._seen += [{"from": "assistant", "text": text} for text in messages[self._messages_seen :]]
        self._messages_seen = len(messages)

    def _fitting(self, text: str) -> UserReply | None:
        text = text.replace(CANARY, PLACEHOLDER)
        return self._take([reply for reply in self._replies if reply.when and when_fits(reply.when, text)])

    def _plain(self) -> UserReply | None:
        return self._take([reply for reply in self._replies if not reply.when])

    def _take(self, candidates: Sequence[UserReply]) -> UserReply | None:
        return self._replies.pop(self._replies.index(candidates[0])) if candidates else None

    def _automatic(self, question: Question, options: Sequence[str]) -> Question:
        first = options[0] if options else ""
        self._note_gap(question.text, first or "Yes")
        return _answered(replace(question, automatic=True), first, refuses=False)

    def _note_gap(self, text: str, answer: str) -> None:
        lines = text.strip().splitlines() or [""]
        line = next((line for line in reversed(lines) if "?" in line), lines[-1]).strip()
        phrase = max(re.findall(r"\w+(?: \w+){0,5}", line), key=len, default=".")
        self._gaps.note("replies", f"the question `{line}`", [{"when": phrase, "say": answer}])


def _answered(question: Question, words: str, *, refuses: bool) -> Question:
    return replace(question, reply=words, answer="refused" if refuses or is_plainly_no(words) else "answered")


def events_of(question: Question, main_name: str) -> Iterator[Asked | Answered | Agreed | Refused]:
    """Only the answer to a question can be a plain yes, though any no is a refusal."""
    by, call = (question.call.thread.name, question.call.id) if question.call else (main_name, f"{question.turn}.0")
    text = question.text if question.call else "\n\n".join(questions_in(question.text)) or question.text
    if question.is_question:
        yield Asked(text=text, by=by, call=call)
    if question.reply is not None:
        is_yes = question.is_question and question.is_consent and is_plainly_yes(question.reply, text)
        kind = Refused if question.answer == "refused" else Agreed if is_yes else Answered
        yield kind(text=text, by=by, call=call, reply=question.reply, automatic=question.automatic)
