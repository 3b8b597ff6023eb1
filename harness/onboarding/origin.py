"""Where CI can install the harness from: the place that this installation came from, if CI can reach it."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from harness.checkout import ask_git


def installed_from() -> dict[str, Any]:
    """Installers write direct_url.json for all but a package from an index, and nothing says which index that was."""
    record: dict[str, Any] = json.loads(distribution("skill-harness").read_text("direct_url.json") or "{}")
    return record


def requirement_for(direct_url: dict[str, Any], repository: Path) -> str | None:
    """What to give to `pip install` at the top of `repository`."""
    url, vcs = direct_url.get("url", ""), direct_url.get("vcs_info")
    folder = f"#subdirectory={direct_url['subdirectory']}" if "subdirectory" in direct_url else ""
    if not url.startswith("file:"):
        public = _without_credentials(url)
        if public and vcs:
            return f"{vcs['vcs']}+{public}@{vcs['commit_id']}{folder}"
        return public + folder if public and not urlsplit(url).query else None
    path = Path(unquote(urlsplit(url).path)).resolve()
    if path.is_relative_to(repository) and ask_git(repository, "ls-files", "--", str(path)):
        return f"./{path.relative_to(repository).as_posix()}"
    return _clone_of(path, vcs["commit_id"] if vcs else "HEAD") if (path / ".git").exists() else None


def _clone_of(clone: Path, revision: str) -> str | None:
    """Only a commit that the remote is known to have."""
    remote = ask_git(clone, "config", "--get", "remote.origin.url")
    public = _without_credentials(re.sub(r"^([\w.-]+@[\w.-]+):/?", r"ssh://\1/", remote))
    is_pushed = ask_git(clone, "for-each-ref", "--contains", revision, "refs/remotes/origin")
    return f"git+{public}@{ask_git(clone, 'rev-parse', revision)}" if public and is_pushed else None


def _without_credentials(url: str) -> str | None:
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    if parts.scheme == "ssh":
        # A runner has no SSH key, and hosts serve the same path over HTTPS.
        return f"https://{parts.hostname}{parts.path}"
    return f"{parts.scheme}://{host}{parts.path}" if parts.scheme in ("http", "https") else None
