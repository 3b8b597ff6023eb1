"""What the user says when a run hands back to them."""

import re

from harness.spec.yamlfile import Settings


class UserReply(Settings, frozen=True):
    """One answer of the user's, which is used once."""

    when: str | None = None
    """A regular expression, in any letter case, that the message to the user must hold."""
    say: str | None = None
    deny: str | None = None
    """Says this as a refusal."""

    def __post_init__(self) -> None:
        if (self.say is None) == (self.deny is None):
            raise ValueError("a reply needs either `say` or `deny`, with the user's words")
        try:
            re.compile(self.when or "")
        except re.error as error:
            raise ValueError(f"`when: {self.when}` is not a regular expression ({error})") from error

    @property
    def words(self) -> str:
        return self.say or self.deny or ""

    def fits(self, message: str) -> bool:
        return self.when is not None and re.search(self.when, message, re.IGNORECASE | re.MULTILINE) is not None
