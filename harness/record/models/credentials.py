"""The endpoint and the credential, from the environment."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from harness.errors import HarnessError

DEFAULT_ENDPOINT = "https://api.anthropic.com"
_SECRET_HEADER = re.compile("auth|key|token|secret|password|cookie")
_SUBSCRIPTION = (
    "{} is a Claude subscription token. Anthropic's terms don't let tools built on the Agent SDK pass those on, "
    "so the harness declines it. Set ANTHROPIC_API_KEY, or ANTHROPIC_AUTH_TOKEN for a company gateway."
)


@dataclass(frozen=True)
class Credential:
    endpoint: str
    variable: str
    secret: str = field(repr=False)
    custom_headers: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def is_bearer(self) -> bool:
        return self.variable == "ANTHROPIC_AUTH_TOKEN"

    @property
    def headers(self) -> dict[str, str]:
        proof = {"authorization": f"Bearer {self.secret}"} if self.is_bearer else {"x-api-key": self.secret}
        return self.custom_headers | proof

    @property
    def secrets(self) -> list[str]:
        """What must never be stored. Gateways also take their keys in custom headers."""
        custom = (value for name, value in self.custom_headers.items() if _SECRET_HEADER.search(name))
        return [self.secret, *(value.rpartition(" ")[2] for value in custom)]

    def refusal(self) -> str:
        return (
            f"{urlsplit(self.endpoint).hostname} refused the credential. Check {self.variable} and ANTHROPIC_BASE_URL."
        )


def find_credential(free_way: str = "") -> Credential:
    """As in Claude Code, a bearer token beats an API key. `free_way` is a command to suggest if there is neither."""
    endpoint = _endpoint()
    for variable in ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"):
        if secret := os.environ.get(variable, "").strip():
            if secret.startswith(("sk-ant-oat", "sk-ant-ort")):
                raise HarnessError(_SUBSCRIPTION.format(variable))
            if not (secret.isascii() and secret.isprintable()):
                raise HarnessError(f"{variable} holds a character that no key has. Paste it again.")
            return Credential(endpoint, variable, secret, _custom_headers())
    if os.environ.get("CLAUDE_CODE_OAUTH_TOKEN"):
        raise HarnessError(_SUBSCRIPTION.format("CLAUDE_CODE_OAUTH_TOKEN"))
    raise HarnessError(
        "there is no credential. Set ANTHROPIC_API_KEY, or ANTHROPIC_AUTH_TOKEN and ANTHROPIC_BASE_URL for a company "
        "gateway." + (f" `{free_way}` needs none." if free_way else "")
    )


def _endpoint() -> str:
    endpoint = os.environ.get("ANTHROPIC_BASE_URL", "").strip().rstrip("/") or DEFAULT_ENDPOINT
    if not endpoint.startswith(("http://", "https://")):
        raise HarnessError("ANTHROPIC_BASE_URL must start with https:// or http://")
    try:
        url = urlsplit(endpoint)
        is_sound = bool(url.hostname) and url.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise HarnessError("ANTHROPIC_BASE_URL has no valid host and port. It looks like https://gateway.example:8443")
    if url.username is not None:
        raise HarnessError("ANTHROPIC_BASE_URL holds a user name. Give that header in ANTHROPIC_CUSTOM_HEADERS.")
    return endpoint


def _custom_headers() -> dict[str, str]:
    pairs = (line.partition(":") for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines())
    return {name.strip().lower(): value.strip() for name, colon, value in pairs if colon}
