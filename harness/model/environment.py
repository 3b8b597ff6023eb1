"""Reads Claude Code's variables, with a company's proxy and certificate authority. No message shows a value."""

import os
import re
import ssl
from functools import cache
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass, proxy_bypass_environment  # type: ignore[attr-defined]

import truststore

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


def proxy_for(url: str) -> str | None:
    """NO_PROXY's entries are separated by commas or spaces."""
    place, proxies = urlsplit(url), getproxies()
    exempt = [entry.removeprefix("*.") for entry in re.findall(r"[^\s,]+", proxies.get("no", ""))]
    if exempt:
        is_direct = "*" in exempt or proxy_bypass_environment(place.netloc, {"no": ",".join(exempt)})
    else:
        is_direct = proxy_bypass(place.netloc)  # a Mac's own settings
    proxy = None if is_direct else proxies.get(place.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def tls_context() -> ssl.SSLContext:
    """It trusts the system's authorities and those of NODE_EXTRA_CA_CERTS, and shows a client certificate if set."""
    names = ("NODE_EXTRA_CA_CERTS", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY")
    return _context(*(os.environ.get(name) or None for name in (*names, "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE")))


@cache
def _context(authorities: str | None, own: str | None, key: str | None, passphrase: str | None) -> ssl.SSLContext:
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    variable = "NODE_EXTRA_CA_CERTS"
    try:
        if authorities:
            context.load_verify_locations(authorities)
        variable = "CLAUDE_CODE_CLIENT_CERT or CLAUDE_CODE_CLIENT_KEY"
        if own:
            context.load_cert_chain(own, key, passphrase or "")
    except OSError as error:
        raise HarnessError(f"{variable} names no PEM file that can be read: {error}") from error
    return context
