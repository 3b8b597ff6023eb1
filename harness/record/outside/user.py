"""Stands in for the user, with the case's replies."""

import re
from collections import deque
from collections.abc import Sequence

from harness.record.runtimes.transcript import Call, Question, Transcript
from harness.record.runtimes.wire import Json
from harness.spec.cases import Refusal

_TAIL = 600
_QUESTION = re.compile(
    r"[?？؟][\s*_`\"')\]]*$|\?\s+[(\[]|[(\[]\s*y(es)?\s*/\s*no?\s*[)\]]"
    r"|\b(please (confirm|choose|approve|reply|select|tell me)|let me know (if|whether|which|when|how)"
    r"|(reply|respond|answer|type|say) (with )?[\"'`*]+\w|(reply|say) (yes|ok|go)\b"
    r"|(wait|await)(ing)? (for )?(your )?(confirmation|approval|go-ahead|answer|decision)"
    r"|(may|shall|should|can) I\b[^.\n]*\?|(do you want|would you like)\b[^.\n]*\?)",
    re.IGNORECASE | re.MULTILINE,
)


def ends_on_question(text: str) -> bool:
    prose = re.sub(r"(?s)```.*?```", "", text)
    return _QUESTION.search(prose.rstrip()[-_TAIL:]) is not None


class User:
    def __init__(self, replies: Sequence[str | Refusal], transcript: Transcript) -> None:
        self._replies, self._transcript = deque(replies), transcript

    def answer_tool(self, arguments: Json, call: Call | None) -> Json:
        """The input of AskUserQuestion, with its answers filled in."""
        settled = []
        for asked in arguments["questions"]:
            first_option = next((option["label"] for option in asked.get("options", ())), "")
            settled.append(_settle(asked["question"], self._replies.popleft() if self._replies else first_option, call))
        # A refusal among the answers to one call stands, wherever it comes.
        self._transcript.questions += sorted(settled, key=lambda question: question.answer == "refused")
        return arguments | {"answers": {question.text: question.reply for question in settled}}

    def answer_prose(self, text: str) -> str | None:
        """Only from the case's replies: a yes is never volunteered."""
        if not ends_on_question(text):
            return None
        question = _settle(text, self._replies.popleft()) if self._replies else Question(text, None, "unanswered")
        self._transcript.questions.append(question)
        return question.reply


def _settle(text: str, reply: str | Refusal, call: Call | None = None) -> Question:
    if isinstance(reply, Refusal):
        return Question(text, reply.deny, "refused", call)
    return Question(text, reply, "answered", call)
