"""How the stand-in turns a request down."""


class Declined(Exception):
    """GitHub would say no too."""

    def __init__(self, message: str, status: int = 422) -> None:
        super().__init__(message)
        self.status = status


class Unanswered(Declined):
    """The case doesn't say what GitHub would answer, so this is a gap."""

    def __init__(self, what: str, paste: object = None, message: str = "Not Found") -> None:
        """`paste` is what the case could have under `github` to close the gap."""
        super().__init__(message, 404)
        self.what, self.paste = what, paste


def not_found() -> Declined:
    return Declined("Not Found", 404)
