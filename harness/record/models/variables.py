"""Reads Claude Code's variables. A message names a variable, and never quotes a value that may be secret."""

import os
from urllib.parse import urlsplit

from harness.errors import HarnessError


def value_of(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def is_on(variable: str) -> bool:
    return value_of(variable).lower() in ("1", "true", "yes", "on")


def secret_in(variable: str) -> str:
    secret = value_of(variable)
    if not (secret.isascii() and secret.isprintable()):
        raise HarnessError(f"{variable} holds a character that no key has. Paste it again.")
    return secret


def address_in(variable: str) -> str:
    if not (address := value_of(variable).rstrip("/")):
        return ""
    if not address.startswith(("http://", "https://")):
        raise HarnessError(f"{variable} must start with https:// or http://")
    try:
        url = urlsplit(address)
        is_sound = bool(url.hostname) and url.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise HarnessError(f"{variable} has no valid host and port. It looks like https://gateway.example:8443")
    if url.username is not None:
        raise HarnessError(f"{variable} holds a user name. Give that header in ANTHROPIC_CUSTOM_HEADERS.")
    return address
