"""What a run asked of its world, and the case had no answer for."""

from harness.evidence.effects import Stored


class Gap(Stored, frozen=True):
    key: str
    """The key of a case that would close it, such as `github`, `mcp`, `web`, `stubs` or `replies`."""
    what: str
    """Completes "The case has no answer for ..."."""
    yaml: str = ""
    """To paste into the case. It is empty if nothing would close the gap."""
    call: str = ""
    """The id of the tool call that met it."""
