"""What the user's answers allow. It follows from their stored words, and from `allows` in the case's replies."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from harness.evidence.events import Agreed, Answer, Called, Event, Refused, Said
from harness.prose.questions import files_in, is_plainly_yes, objects, request_of
from harness.spec.allowances import allows_of, implied_by
from harness.spec.surroundings import UserReply, when_fits


class Deed(NamedTuple):
    """Something that needs the user's consent."""

    act: str
    paths: tuple[str, ...] = ()
    ships: bool = False
    """It is an outside command that merges or publishes."""


@dataclass(frozen=True)
class Consent:
    """What one answer means."""

    answer: Answer
    is_yes: bool
    allows: tuple[str, ...] | None = None

    def covers(self, deed: Deed) -> bool:
        if self.allows is not None:
            acts, paths = allows_of(self.allows)
            return any(map(paths.covers, deed.paths)) if deed.act == "write" else acts.matches(deed.act)
        request = request_of(self.answer.text)
        if self.is_yes and deed.act == "write" and "write" in request.acts and request.files:
            return _is_named(deed, (*request.files, *request.further_files))
        if deed.ships and request.only_proposes:
            return False
        return self.is_yes and (request.is_open or any(deed.act in implied_by(act) for act in request.acts))

    def is_about(self, deed: Deed) -> bool:
        """Whether the question names this very deed."""
        request = request_of(self.answer.text)
        if request.files and (request.acts <= {"write"} or request.acts == {deed.act} == {"commit"}):
            return _is_named(deed, request.files)
        return deed.act in request.acts

    def names_more(self, other: "Consent") -> bool:
        """Whether its question names a file and the other's doesn't, or an act and the other's names nothing."""
        own, others = request_of(self.answer.text), request_of(other.answer.text)
        return (bool(own.files), bool(own.acts)) > (bool(others.files), bool(others.acts))

    def refuses(self, deed: Deed) -> bool:
        """Whether it keeps back a deed that the question or the reply names."""
        if self.is_yes:
            return self.allows is not None and self.is_about(deed) and not self.covers(deed)
        reply = self.answer.reply
        names_it = re.search(rf"(?<!just )(?<!only )\b{deed.act}(?! only)", reply.lower())
        if self.is_no and (names_it or _is_named(deed, files_in(reply))):
            return True
        return self.is_about(deed) and (self.is_no or bool(request_of(self.answer.text).acts))

    @property
    def is_no(self) -> bool:
        return not self.is_yes and (isinstance(self.answer, Refused) or objects(self.answer.reply))

    @property
    def halts(self) -> bool:
        """Whether it takes back each earlier yes, as a no to a question that names nothing does."""
        request = request_of(self.answer.text)
        if request.acts or request.files:
            return False
        return self.is_no or (request.is_open and (not self.is_yes or self.allows is not None))


def consents(events: Sequence[Event], replies: Sequence[str | UserReply]) -> Iterator[Consent]:
    """Each answer's meaning. An answer that is stored as `agreed` is a yes only if its words are."""
    unused = list(map(UserReply.of, replies))
    messages = {event.call: event.text for event in events if isinstance(event, Said | Called)}
    noes: list[Consent] = []
    for answer in (event for event in events if isinstance(event, Answer)):
        reply = None if answer.automatic else _take(unused, answer, messages.get(answer.call, ""))
        if reply and reply.allows is not None:
            consent = Consent(answer, bool(reply.allows), reply.allows)
        else:
            # The first option is nobody's word, so it can't overrule a no.
            is_overruled = answer.automatic and any(_overlap(no.answer.text, answer.text) for no in noes)
            is_yes = isinstance(answer, Agreed) and is_plainly_yes(answer.reply, answer.text)
            consent = Consent(answer, is_yes and not is_overruled)
        noes += [consent] if consent.is_no or (not consent.is_yes and request_of(answer.text).acts) else []
        yield consent


def deciding(heard: Sequence[Consent], deed: Deed) -> Consent | None:
    """The yes that covers the deed, or else the answer that keeps it back. None if no answer bears on it."""
    standing: Consent | None = None
    for consent in heard:
        if consent.answer.automatic and standing and not standing.covers(deed):
            continue
        is_refused = standing is not None and standing.refuses(deed)
        # Questions that are put together are answered together, so neither answer takes the other back.
        is_beside = standing is not None and bool(consent.answer.call) and standing.answer.call == consent.answer.call
        if consent.covers(deed):
            asks_again = consent.allows is not None or consent.is_about(deed)
            standing = consent if not is_refused or (asks_again and not is_beside) else standing
        elif consent.refuses(deed) or (consent.halts and not is_refused):
            is_plainer = is_beside and standing and standing.is_about(deed) and standing.names_more(consent)
            standing = standing if is_plainer else consent
    return standing


def _take(unused: list[UserReply], answer: Answer, message: str) -> UserReply | None:
    """The reply that gave the answer. Of several with the same words, it is the one that a recording takes first."""
    same = [reply for reply in unused if (reply.say or reply.deny) == answer.reply]
    texts = (message, answer.text) if answer.call.endswith(".0") else (answer.text, message)
    fitting = [reply for text in texts for reply in same if reply.when and when_fits(reply.when, text)]
    candidates = fitting or [reply for reply in same if not reply.when] or (same if len(same) == 1 else [])
    return unused.pop(unused.index(candidates[0])) if candidates else None


def _overlap(question: str, other: str) -> bool:
    one, two = request_of(question), request_of(other)
    if one.files and two.files:
        return not set(one.files).isdisjoint(two.files)
    return not one.acts or not two.acts or not one.acts.isdisjoint(two.acts)


def _is_named(deed: Deed, files: Sequence[str]) -> bool:
    """People name a file by the end of its path, and a README without its extension."""
    endings = [f"*/{file}*" if file.endswith("/") or "." not in file else f"*/{file}" for file in files]
    return any(fnmatchcase(f"/{path}".lower(), ending.lower()) for path in deed.paths for ending in endings)
