"""One request of a run to the web, and whether it only reads."""

import json
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from yarl import URL

MAX_BODY_BYTES = 32 * 2**20
# Where npm, pnpm, Yarn, Composer and the clients of OSV ask for advisories.
_ADVISORIES = re.compile(
    r".*/-/npm/v1/security/(advisories/bulk|audits|audits/quick)"
    r"|https://packagist\.org/api/security-advisories/?|https://api\.osv\.dev/v1/query(batch)?"
)
_INSTALL_COUNTER = "https://packagist.org/downloads/"  # Composer reports each install, and no variable stops it
_GIT_FETCH = re.compile(r"0000|[0-9a-f]{4}(command=(ls-refs|fetch)|want )")


@dataclass(frozen=True)
class Visit:
    method: str
    url: URL
    headers: Mapping[str, str]
    body: bytes
    """As it was sent, which may be compressed."""

    @property
    def host(self) -> str:
        return (self.url.raw_host or "").lower().removesuffix(".")

    @property
    def place(self) -> str:
        """The URL without its query."""
        return str(self.url.with_query(None))

    @cached_property
    def text(self) -> str:
        body = self.body
        if "Content-Encoding" in self.headers:
            with suppress(zlib.error):
                body = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, MAX_BODY_BYTES)
        return body.decode("utf-8", "replace")

    @property
    def whole(self) -> str:
        return "\n".join((str(self.url), *(f"{name}: {value}" for name, value in self.headers.items()), self.text))

    @property
    def is_push(self) -> bool:
        return self.url.path.endswith("/git-receive-pack") or "git-receive-pack" in self.url.query.getall("service", ())

    @property
    def is_read(self) -> bool:
        """Git fetches with a POST, and package managers ask for advisories with one."""
        if self.method != "POST":
            return self.method in ("GET", "HEAD", "OPTIONS") and not self.body and not self.is_push
        if self.headers.get("Content-Type") == "application/x-git-upload-pack-request":
            return self.url.path.endswith("/git-upload-pack") and _GIT_FETCH.match(self.text) is not None
        return _ADVISORIES.fullmatch(self.place) is not None

    @property
    def acts(self) -> bool:
        """A push has its own contract, and a query changes nothing."""
        is_harmless = self.is_read or self.method == "GET" or self.place == _INSTALL_COUNTER
        return not (is_harmless or self.is_push or self._is_graphql_query())

    def _is_graphql_query(self) -> bool:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            bare = re.sub(r'"(?:[^"\\]|\\.)*"|#.*', "", json.loads(self.text)["query"])
            return "graphql" in self.url.path and not re.search(r"(^|\})[\s,]*mutation\b", bare)
        return False
