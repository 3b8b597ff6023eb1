"""The GitHub workflow that `init` writes."""

import json
import re
import tomllib
from base64 import urlsafe_b64encode
from hashlib import sha256
from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import unquote, urlsplit
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from harness.checkout import ask_git, top_of
from harness.errors import HarnessError
from harness.spec.yamlfile import scalar


def repository_of(root: Path) -> Path:
    """GitHub reads workflows only at the top of a repository, and a toolkit may be in a folder of one."""
    return top_of(root) or root


def workflow_path(root: Path) -> Path:
    top = repository_of(root)
    name = "-".join(["skill-harness", *re.findall(r"\w+", str(root.relative_to(top)))])
    return top / ".github/workflows" / f"{name}.yml"


def workflow_text(root: Path, source: str | None) -> str:
    folder = root.relative_to(repository_of(root)).as_posix()
    values = {"source": source or "", "toolkit": folder if folder == "." else f"./{folder}"}
    for value in values.values():
        if "${{" in value:
            raise HarnessError(f"`{value}` can't go into a workflow, where GitHub would evaluate its `${{{{`.")
    template = Template(Path(__file__).with_suffix(".yml").read_text("utf-8"))
    return template.safe_substitute({name: scalar(value) for name, value in values.items()})


_NAME = "skill-harness"
_PACKAGES = ("harness", "pytest_skill_harness")
_HOME = Path(__file__).parents[2]
_PUBLIC_HOST = re.compile(r"(?:[\w-]+\.)+(?!(?:localhost|local|internal|lan|home|corp)$)[a-z]+", re.I)
_WHEEL = f"Wheel-Version: 1.0\nGenerator: {_NAME}\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def installed_from() -> dict[str, Any]:
    """Installers write direct_url.json for all but a package from an index, and nothing says which index that was."""
    record: dict[str, Any] = json.loads(distribution(_NAME).read_text("direct_url.json") or "{}")
    return record


def requirement_for(direct_url: dict[str, Any], repository: Path) -> str | None:
    """What to give to `pip install` at the top of `repository`. A runner has no SSH key, login or token."""
    url, vcs = urlsplit(direct_url.get("url", "")), direct_url.get("vcs_info")
    if url.scheme == "file" and not vcs:
        path = Path(unquote(url.path)).resolve()
        is_tracked = path.is_relative_to(repository) and ask_git(repository, "ls-files", "--", str(path))
        return f"./{path.relative_to(repository).as_posix()}" if is_tracked else None
    if url.scheme != "https" or url.query or not _PUBLIC_HOST.fullmatch(url.netloc):
        return None
    folder = f"#subdirectory={direct_url['subdirectory']}" if "subdirectory" in direct_url else ""
    return (f"{vcs['vcs']}+{url.geturl()}@{vcs['commit_id']}" if vcs else url.geturl()) + folder


def own_wheel() -> str:
    """From the top of the repository."""
    return f"./.github/{_NAME}/{_stem()}-py3-none-any.whl"


def pack_wheel() -> bytes:
    """Of the running code, as what it was installed from may be gone, and a build would need the network."""
    found = (path for package in _PACKAGES for path in sorted((_HOME / package).rglob("*")))
    kept = (path for path in found if path.is_file() and "__pycache__" not in path.parts)
    files = {path.relative_to(_HOME).as_posix(): path.read_bytes() for path in kept}
    info, entry_points = f"{_stem()}.dist-info", distribution(_NAME).read_text("entry_points.txt") or ""
    texts = {"METADATA": _metadata(), "WHEEL": _WHEEL, "entry_points.txt": entry_points}
    files |= {f"{info}/{name}": text.encode() for name, text in texts.items()}
    record = "".join(f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    with ZipFile(packed := BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)
    return packed.getvalue()


def _stem() -> str:
    return f"skill_harness-{distribution(_NAME).version}"


def _metadata() -> str:
    """An editable installation's own lacks the dependencies that its checkout has gained since."""
    installed, path = distribution(_NAME), _HOME / "pyproject.toml"
    project = tomllib.loads(path.read_text("utf-8")).get("project", {}) if path.is_file() else {}
    if project.get("name") != _NAME:
        return installed.read_text("METADATA") or ""
    lines = ["Metadata-Version: 2.1", f"Name: {_NAME}", f"Version: {installed.version}"]
    lines += [
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {d}" for d in project["dependencies"]),
    ]
    for extra, needs in project["optional-dependencies"].items():
        lines.append(f"Provides-Extra: {extra}")
        lines += (f"Requires-Dist: {need}{' and' if ';' in need else ';'} extra == '{extra}'" for need in needs)
    return "\n".join([*lines, ""])


def _digest(data: bytes) -> str:
    return urlsafe_b64encode(sha256(data).digest()).rstrip(b"=").decode()
