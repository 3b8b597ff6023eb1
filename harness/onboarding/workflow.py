"""The GitHub workflow that `init` writes."""

import re
from pathlib import Path
from string import Template

from harness.checkout import top_of
from harness.errors import HarnessError
from harness.spec.yamltext import scalar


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
