"""The GitHub workflow that `init` writes."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote, urlsplit

from harness.checkout import ask_git, top_of
from harness.errors import HarnessError
from harness.spec.yamlfile import scalar

_NAME = "skill-harness"
_PACKAGES = ("harness", "pytest_skill_harness")
_HOME = Path(__file__).parents[2]
_PUBLIC_HOST = re.compile(r"(?:[\w-]+\.)+(?!(?:localhost|local|internal|lan|home|corp)$)[a-z]+", re.I)


def repository_of(root: Path) -> Path:
    """GitHub reads workflows only at the top of a repository, and a toolkit may be in a folder of one."""
    return top_of(root) or root


def workflow_path(root: Path) -> Path:
    top = repository_of(root)
    name = "-".join(["skill-harness", *re.findall(r"\w+", str(root.relative_to(top)))])
    return top / ".github/workflows" / f"{name}.yml"


def workflow_text(root: Path, source: str) -> str:
    folder = root.relative_to(repository_of(root)).as_posix()
    values = {"source": source, "toolkit": folder if folder == "." else f"./{folder}"}
    for value in values.values():
        if "${{" in value:
            raise HarnessError(f"`{value}` can't go into a workflow, where GitHub would evaluate its `${{{{`.")
    template = Template(Path(__file__).with_suffix(".yml").read_text("utf-8"))
    return template.safe_substitute({name: scalar(value) for name, value in values.items()})


def installed_from() -> dict[str, Any]:
    """Reads direct_url.json, which installers write for all but a package from an index."""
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
    """Where the packed wheel goes, from the top of the repository."""
    return f"./.github/{_NAME}/skill_harness-{distribution(_NAME).version}-py3-none-any.whl"


def pack_wheel() -> bytes:
    """Packs the running code, as what it was installed from may be gone, and a build would need the network."""
    installed = distribution(_NAME)
    with TemporaryDirectory() as folder:
        for package in _PACKAGES:
            shutil.copytree(_HOME / package, Path(folder, package), ignore=shutil.ignore_patterns("__pycache__"))
        (info := Path(folder, f"skill_harness-{installed.version}.dist-info")).mkdir()
        (info / "METADATA").write_bytes(_metadata().encode())
        for name in ("WHEEL", "entry_points.txt"):
            (info / name).write_bytes((installed.read_text(name) or "").encode())
        env = os.environ | {"SOURCE_DATE_EPOCH": "0"}  # so that the same code gives the same bytes
        subprocess.check_output([sys.executable, "-m", "wheel", "pack", "."], cwd=folder, env=env)
        return next(Path(folder).glob("*.whl")).read_bytes()


def _metadata() -> str:
    """The wheel's METADATA. That of an editable installation lacks the dependencies that its checkout has gained."""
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
