"""A company's proxy and certificate authority, from the variables that Claude Code reads."""

import os
import re
import ssl
from functools import cache
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass, proxy_bypass_environment  # type: ignore[attr-defined]

import truststore

from harness.errors import HarnessError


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
