"""Who serves the model, and with what proof. Recording, `judge` and the played user all ask here."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from harness.errors import HarnessError
from harness.model.providers import Cloud, address_in, chosen_cloud, secret_in, tls_context

DEFAULT_ENDPOINT = "https://api.anthropic.com"
_SECRET_HEADER = re.compile("auth|key|token|secret|password|cookie")
_SUBSCRIPTION = (
    "{} is a Claude subscription token. Anthropic's terms don't let tools built on the Agent SDK pass those on, "
    "so the harness declines it. Set ANTHROPIC_API_KEY, or use a cloud or a company gateway. With a subscription "
    "alone, `harness try` records in your own Claude Code, and `harness survey` checks the runs that it has made."
)
_NO_FUNDS = re.compile(rb"credit balance is too low|billing_error|reached your [\w ]*usage limits?", re.IGNORECASE)


@dataclass(frozen=True)
class Credential:
    endpoint: str
    variable: str
    """Where the proof comes from."""
    secret: str = field(repr=False)
    """Empty where a cloud's own library holds the proof."""
    custom_headers: dict[str, str] = field(default_factory=dict, repr=False)
    cloud: Cloud | None = None

    @property
    def is_bearer(self) -> bool:
        return self.variable.endswith("_AUTH_TOKEN")

    @property
    def headers(self) -> dict[str, str]:
        proof = {"authorization": f"Bearer {self.secret}"} if self.is_bearer else {"x-api-key": self.secret}
        return self.custom_headers | (proof if self.secret else {})

    @property
    def secrets(self) -> list[str]:
        """What must never be stored. Gateways also take their keys in custom headers."""
        custom = (value for name, value in self.custom_headers.items() if _SECRET_HEADER.search(name))
        found = [self.secret, *(value.rpartition(" ")[2] for value in custom)]
        return [secret for secret in (*found, *(self.cloud.secrets if self.cloud else ())) if secret]

    @property
    def source(self) -> str:
        return f"{self.variable}, for {self.cloud.title if self.cloud else 'the Anthropic API'} at {self._host}"

    @property
    def endpoint_variable(self) -> str:
        return self.cloud.endpoint_variable if self.cloud else "ANTHROPIC_BASE_URL"

    def refusal(self) -> str:
        access = " The account also needs access to the model, which ANTHROPIC_DEFAULT_SONNET_MODEL can name."
        problem = f"{self._host} refused the credential. Check {self.variable} and {self.endpoint_variable}."
        return problem + access if self.cloud else problem

    def lack_of_funds(self, status: int, answer: bytes) -> str | None:
        """The refusal, if that is what the endpoint's answer says."""
        if status == 402 or (status != 200 and _NO_FUNDS.search(answer)):
            return (
                f"the account of {self.variable} has too low a credit balance, or has reached its "
                "spending limit. Add credit or raise the limit, and run this again."
            )
        return None

    def redacted(self, text: str) -> str:
        """Removes the secrets from a text, as some endpoints quote the one that they refused."""
        for secret in self.secrets:
            text = text.replace(secret, "[credential]")
        return text

    @property
    def _host(self) -> str | None:
        return urlsplit(self.endpoint).hostname


def find_credential(free_way: str = "") -> Credential:
    """Picks as Claude Code does: a cloud, a bearer token, or an API key. `free_way` says what needs none."""
    tls_context()  # says now if a certificate can't be read
    if cloud := chosen_cloud():
        return Credential(cloud.endpoint(), *cloud.sign_in(), _custom_headers(), cloud)
    endpoint = address_in("ANTHROPIC_BASE_URL") or DEFAULT_ENDPOINT
    for variable in ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"):
        if secret := secret_in(variable):
            if secret.startswith(("sk-ant-oat", "sk-ant-ort")):
                raise HarnessError(_SUBSCRIPTION.format(variable))
            return Credential(endpoint, variable, secret, _custom_headers())
    if os.environ.get("CLAUDE_CODE_OAUTH_TOKEN"):
        raise HarnessError(_SUBSCRIPTION.format("CLAUDE_CODE_OAUTH_TOKEN"))
    raise HarnessError(
        f"no key is set. {free_way and f'{free_way} '}To use a key, set ANTHROPIC_API_KEY, or ANTHROPIC_AUTH_TOKEN and "
        "ANTHROPIC_BASE_URL for a company gateway. For a cloud, set CLAUDE_CODE_USE_BEDROCK, CLAUDE_CODE_USE_VERTEX or "
        "CLAUDE_CODE_USE_FOUNDRY as for Claude Code."
    )


def _custom_headers() -> dict[str, str]:
    pairs = (line.partition(":") for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines())
    return {name.strip().lower(): value.strip() for name, colon, value in pairs if colon}
