"""A throwaway certificate authority, which only runs trust. It lasts as long as this process."""

import ssl
from functools import cache, lru_cache

import trustme

_BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"),
    *("NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT"),
)


@cache
def _authority() -> trustme.CA:
    return trustme.CA(organization_name="skill-harness")


def certificate() -> bytes:
    return _authority().cert_pem.bytes()


def trusting(path: str) -> dict[str, str]:
    """The variables that make programs trust the certificate at `path`."""
    return dict.fromkeys(_BUNDLE_VARIABLES, path)


@lru_cache(256)
def context_for(host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    # In a tunnel to a bare address, npm checks the certificate against `localhost`.
    _authority().issue_cert(host, "localhost").configure_cert(context)
    return context
